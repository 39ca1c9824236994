# Runs $DSH_RPC_COMMAND, and then ends whatever it has left running.

# Of a flood, only the start and the end get through. The start is passed on as it comes.
exec 3> >(dd bs=512 count=2000 2>/dev/null; exec tail -c 200000)
filter=$!
# This gives the command a process group of its own.
set -m
bash -c "$DSH_RPC_COMMAND" </dev/null >&3 2>&1 3>&- &
group=$!
set +m
exec 3>&- 2>/dev/null
trap 'kill -KILL -- -$group' TERM INT HUP
wait $group
code=$?
kill -KILL -- -$group
# A daemon that has left the group can hold the pipe open for ever.
for _ in {1..400}; do kill -0 $filter || exit $code; sleep 0.005; done
kill -KILL $filter
exit $code
