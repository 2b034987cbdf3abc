#!/bin/sh
# A task that notes its start, waits until it is let through, and then copies its input.
gate=$(dirname "$0")
: >"$gate/arrivals/$CONTAINER_ID"
until [ -e "$gate/open" ]; do sleep 0.5; done
echo "passed the gate" >&2
if [ "${1:-}" = copy ]; then cat; fi
