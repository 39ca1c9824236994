# Runs $DSH_RPC_COMMAND after $DSH_RPC_PRELUDE, and then ends whatever it has left running.
# Only the command gets the prelude, so that its PATH does not choose the programs of this script.

# The start is passed on as it comes. Of a flood there follow 6 MB, then what is near a failure, and the end.
thin='
  (passed += length($0) + 1) < 6000000 { print; next }
  !is_cut { is_cut = 1; print "\n[dsh-rpc: output left out]" }
  /^[ \t]*(not ok |FAIL|--- FAIL|●|✖|✕|×|error(\[|:)|ERROR|Traceback )|Error: |panicked at/ { near = 30 }
  near-- > 0 && kept < 200000 { kept += length($0) + 1; print; next }
  { end[last++] = $0; held += length($0) + 1; while (held > 200000) { held -= length(end[first + 0]) + 1; delete end[first++] } }
  END { while (first < last) print end[first++] }'
exec 3> >(
  dd bs=512 count=2000 2>/dev/null
  export LC_ALL=C
  hash awk fold 2>/dev/null && exec awk "$thin" < <(exec fold -b -w 20000 <&0)
  exec tail -c 200000
)
filter=$!
# A script of several lines fails at its first failure, and not only with its last line.
[[ $DSH_RPC_COMMAND == *$'\n'* ]] && flags=-ec || flags=-c
# This gives the command a process group of its own.
set -m
"$BASH" $flags "$DSH_RPC_PRELUDE$DSH_RPC_COMMAND" </dev/null >&3 2>&1 3>&- &
group=$!
set +m
exec 3>&- 2>/dev/null

descendants() {
  for child in $(pgrep -P "$1"); do echo "$child"; descendants "$child"; done
}
# A test runner gets two seconds to stop its servers, which may be in groups of their own.
stop() {
  trap '' TERM INT HUP
  others=$(descendants $group)
  kill -TERM -- -$group $others
  for _ in {1..40}; do kill -0 $group || break; sleep 0.05; done
  kill -KILL -- -$group $others
}
trap stop TERM INT HUP
wait $group
code=$?
kill -KILL -- -$group
# A daemon that has left the group can hold the pipe open for ever.
for _ in {1..400}; do kill -0 $filter || exit $code; sleep 0.005; done
kill -KILL $filter
exit $code
