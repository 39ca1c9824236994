#!/usr/bin/env bash
# Reviews each file in a DSH task of its own, and prints one JSON result per line:
#
#   review.sh src/a.js src/b.js | jq .output
#
# It needs `dsh` and `dsh-rpc` on PATH, the plugin installed in $DSH_HOME, and DEEPSEEK_API_KEY.
# It exits with 1 if a review failed or passed its budget, and with 4 if a tool call was refused.
set -euo pipefail

dsh web --no-open --port 0 >/dev/null &
trap 'kill $!; wait' EXIT
dsh-rpc health --wait 120000 >&2

tasks=()
for file in "$@"; do
  tasks+=("$(dsh-rpc ask --detach --unattended --cwd . --permission read-only \
    --max-tokens 200000 --max-duration-ms 600000 \
    --output-schema "$(dirname "$0")/review.schema.json" \
    -- "Review the file $file for bugs. Change nothing.")")
done

dsh-rpc tasks wait --json --unattended --timeout 660000 "${tasks[@]}"
