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

ends_in_head='[|][[:space:]]*head([[:blank:]][^|)]*)?($|[|][[:space:]]*(tee|cat)([[:blank:]][^|]*)?$)'
plain_word='^[[:alnum:]_./][[:alnum:]_./+-]*$'

# In `make test | head`, the reader asks nothing of the output, and the suite dies before it has said how it went.
# Prints the programs of such pipelines that may run a suite.
suites_before_head() {
  local flat=${DSH_RPC_COMMAND//'>&'/'> '} pipeline pipelines word words
  flat=${flat//'|&'/|}
  flat=${flat//$'|\n'/|}
  IFS=$';&\n' read -rd '' -a pipelines <<<"${flat//'||'/;}"
  for pipeline in "${pipelines[@]}"; do
    [[ $pipeline =~ $ends_in_head ]] || continue
    IFS=$' \t\n|()!{}`"\'' read -rd '' -a words <<<"$pipeline"
    for word in "${words[@]}"; do
      [[ $word =~ $plain_word ]] || continue
      case ${word##*/} in
        *test* | *.sh | sh | bash | dash | zsh | make | gmake | just | go | cargo | npm | npx | pnpm | yarn | bun) ;;
        timeout | env | nice | time | xvfb-run | uv | poetry | bundle) ;;
        *) continue ;;
      esac
      printf '%s|' "$word"
    done
  done
}

# A program whose reader has seen enough, as in `yes | head`, dies with 141. That is no failure.
forgive_broken_pipes() {
  local word words wrappers='' suites
  IFS=$' \t\n;&|()!{}`"\'' read -rd '' -a words <<<"$DSH_RPC_COMMAND"
  for word in "${words[@]}"; do
    [[ $word =~ $plain_word ]] && wrappers+=" $word"
  done
  DSH_RPC_PRELUDE+='for dsh_rpc_word in'$wrappers'; do [[ $(type -t $dsh_rpc_word) != file ]] ||'
  DSH_RPC_PRELUDE+=' eval "$dsh_rpc_word() { command $dsh_rpc_word \"\$@\" || dsh_rpc_unless_broken \$? $dsh_rpc_word; }"; done; '
  DSH_RPC_PRELUDE+='exec 9>&1; dsh_rpc_unless_broken() { [[ $1 == 141 && ! /dev/fd/1 -ef /dev/fd/9 ]] || return $1; '
  suites=$(suites_before_head)
  if [[ $suites ]]; then
    DSH_RPC_PRELUDE+='case $2 in ('${suites%|}') '
    DSH_RPC_PRELUDE+='echo "dsh-rpc: $2 was cut off by \`head\` before it ended; use \`tail\`" >&9; return $1;; esac; '
  fi
  DSH_RPC_PRELUDE+='}; '
}

[[ $DSH_RPC_COMMAND =~ (^|[^|])\|([^|]|$) ]] && forgive_broken_pipes
[[ $DSH_RPC_COMMAND == *'&&'*';'* || $DSH_RPC_COMMAND == *'!'*';'* ]] && guard_each_semicolon
[[ $DSH_RPC_COMMAND == *$'\n'* ]] && guard_each_line
DSH_RPC_PRELUDE+='set -eo pipefail; '
