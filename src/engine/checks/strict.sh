# Rewrites $DSH_RPC_COMMAND so that it fails at its first failing command, and a pipeline if any part of it does.

# A here-document that is still open draws a warning, and no error.
parses() { [[ -z $("$BASH" -nc "$1" 2>&1) ]]; }

# `set -e` overlooks a line such as `a && b` or `! a`. It does not overlook this, at the start of the next line.
guard='(exit $?); '
guard_each_line() {
  local done='' open='' rest=$DSH_RPC_COMMAND$'\n' line
  while [[ $rest ]]; do
    line=${rest%%$'\n'*}
    rest=${rest#*$'\n'}
    open+=$line$'\n'
    [[ $line == *\\ || $line =~ ^[[:space:]]*(#|$) ]] && continue
    if parses "$open"; then
      done+=$open$guard open=''
    # Inside an `if` or a loop. If nonsense could stand here too, this is only the inside of a string.
    elif parses "$line" && parses "$done$open$guard$rest" && ! parses "$done$open&& && $rest"; then
      open+=$guard
    fi
  done
  DSH_RPC_COMMAND=$done$open
}

# The same after each `;` that ends a whole command. One in a string, a loop or a `case` leaves text that does not parse.
guard_each_semicolon() {
  local done='' rest=$DSH_RPC_COMMAND
  while [[ $rest == *';'* ]]; do
    done+=${rest%%;*}';'
    rest=${rest#*;}
    [[ $done != *'\;' ]] && parses "$done" && done+=" $guard"
  done
  DSH_RPC_COMMAND=$done$rest
}

# A program whose reader has seen enough, as in `yes | head`, dies with 141. That is no failure.
forgive_broken_pipes() {
  local word words wrappers=''
  IFS=$' \t\n;&|()!{}`"\'' read -rd '' -a words <<<"$DSH_RPC_COMMAND"
  for word in "${words[@]}"; do
    [[ $word =~ ^[[:alnum:]_./][[:alnum:]_./+-]*$ ]] && wrappers+=" $word"
  done
  DSH_RPC_PRELUDE+='for dsh_rpc_word in'$wrappers'; do [[ $(type -t $dsh_rpc_word) != file ]] ||'
  DSH_RPC_PRELUDE+=' eval "$dsh_rpc_word() { command $dsh_rpc_word \"\$@\" || dsh_rpc_unless_broken \$?; }"; done; '
  DSH_RPC_PRELUDE+='exec 9>&1; dsh_rpc_unless_broken() { [[ $1 == 141 && ! /dev/fd/1 -ef /dev/fd/9 ]] || return $1; }; '
}

[[ $DSH_RPC_COMMAND =~ (^|[^|])\|([^|]|$) ]] && forgive_broken_pipes
[[ $DSH_RPC_COMMAND == *'&&'*';'* || $DSH_RPC_COMMAND == *'!'*';'* ]] && guard_each_semicolon
[[ $DSH_RPC_COMMAND == *$'\n'* ]] && guard_each_line
DSH_RPC_PRELUDE+='set -eo pipefail; '
