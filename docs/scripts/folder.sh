#!/bin/sh
# Cut out a folder, eight photos at a time: folder.sh photos cutouts ['model=fast']
# photos/a/1.jpg becomes cutouts/a/1.jpg.png. Results that are there already are kept.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 PHOTOS RESULTS [OPTIONS]" >&2; exit 2; }
mkdir -p -- "$2"
remove="$(cd "$(dirname "$0")" && pwd)/remove.sh"
results="$(cd "$2" && pwd -P)"
cd "$1"
case "$results/" in "$(pwd -P)/"*) echo "RESULTS must be outside PHOTOS" >&2; exit 2 ;; esac
options="${3:-}"
suffix="$(printf %s "$options" | sed -n 's/.*format=\([a-z]*\).*/\1/p')"
export remove results options suffix

# shellcheck disable=SC2016  # The inner shell expands these.
find . -type f ! -path '*/.*' -print0 | xargs -0 -r -n 1 -P 8 sh -c '
  result="$results/$1.${suffix:-png}"
  [ -s "$result" ] || { mkdir -p "${result%/*}" && "$remove" "$1" "$result" "$options"; }
' sh
