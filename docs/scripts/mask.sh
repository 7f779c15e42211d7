#!/bin/sh
# Get one photo's mask: mask.sh photo.jpg mask.png ['grow=2']
CUTAWAY_ROUTE=mask exec "$(dirname "$0")/remove.sh" "$@"
