#!/usr/bin/env bash
# Reviews each file in a DSH task of its own, four at a time, and prints one JSON result per line:
#
#   review.sh src/a.js src/b.js | jq '{id, output}'
#
# It needs `dsh` and `dsh-rpc` on PATH, the plugin installed in $DSH_HOME, and DEEPSEEK_API_KEY.
# It exits with 1 if a review failed or passed its budget, and with 4 if a tool call was refused.
set -euo pipefail

dsh-rpc start >&2
trap 'dsh-rpc stop >&2 || true' EXIT

printf '%s\n' "$@" | dsh-rpc batch - -j 4 --template "Review the file {} for bugs. Change nothing." \
  --unattended --cwd . --permission read-only --max-tokens 200k --max-duration 10m \
  --output-schema "$(dirname "$0")/review.schema.json"
