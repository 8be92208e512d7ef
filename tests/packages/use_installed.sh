#!/usr/bin/env bash
# use_installed.sh ROWS trains with the talweg on PATH: alone, and on a server with a dashboard.
# It needs nothing that a bare Debian lacks, and prints the model's metrics.
set -euo pipefail
cd "$(mktemp -d)"
export XDG_STATE_HOME=$PWD
unset TALWEG_SERVER
trap 'kill $(jobs -p); wait' EXIT

# await PATTERN FILE prints the match once it is there.
# shellcheck disable=SC2016
await() { timeout 60 bash -c 'until grep -soP -m1 "$0" "$1"; do sleep 0.1; done' "$@"; }

talweg train "$1" -o alone.model >&2

talweg-server --listen 127.0.0.1:0 >server.log 2>&1 &
server=$(await 'listening on \K\S+' server.log)
talweg-worker --server "$server" >&2 &
talweg train "$1" --server "$server" -o served.model >&2
cmp alone.model served.model

talweg dashboard --server "$server" >dashboard.log &
IFS=/: read -r _ _ _ host port token _ < <(await 'http://\S+' dashboard.log)
exec 3<>"/dev/tcp/$host/$port"
printf 'GET /%s/chart.min.js HTTP/1.1\r\nHost: %s\r\n\r\n' "$token" "$host" >&3
grep -q 'Released under the MIT License' <&3

talweg eval served.model "$1" --json
