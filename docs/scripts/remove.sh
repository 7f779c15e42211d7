#!/bin/sh
# Cut out one photo: remove.sh photo.jpg cutout.png ['background=white&format=jpeg']
# It waits and tries again while the server is busy. CUTAWAY_URL and CUTAWAY_API_KEY are optional.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 PHOTO RESULT [OPTIONS]" >&2; exit 2; }
[ ! -s "$2" ] || { echo "$2 is there already" >&2; exit 1; }

partial="$2.partial"
trap 'rm -f -- "$partial"' EXIT
if curl --silent --show-error --fail-with-body --globoff --retry 30 \
  --header "X-API-Key: ${CUTAWAY_API_KEY:-}" --data-binary @- --output "$partial" \
  "${CUTAWAY_URL:-http://127.0.0.1:8000}/${CUTAWAY_ROUTE:-remove-background}?${3:-}" <"$1"; then
  mv -- "$partial" "$2"
else
  [ ! -f "$partial" ] || printf '%s: %s\n' "$1" "$(cat -- "$partial")" >&2
  exit 1
fi
