# shellcheck shell=bash
# Completes somkit's commands and options, and otherwise file names.
_somkit() {
  local word=${COMP_WORDS[COMP_CWORD]} words
  words=$(somkit complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
  [[ $word == -* ]] || words=$(grep -v '^-' <<<"$words")
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _somkit somkit
