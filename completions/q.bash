# shellcheck shell=bash source=/dev/null
# Tab completion for bash. The tables are loaded at the first Tab.

_q_completion_directory=${BASH_SOURCE[0]%/*}

# _q_complete_path_reference PREFIX WORD: completes the path of `@WORD`. PREFIX is the `@`, unless readline keeps it.
# Sets COMPREPLY.
function _q_complete_path_reference {
  local path candidate
  while IFS= read -r path; do
    printf -v candidate %q "$path"
    candidate=${candidate/#\\~/\~}
    if [[ -d ${path/#\~\//$HOME/} ]]; then COMPREPLY+=("$1$candidate/"); else COMPREPLY+=("$1$candidate "); fi
  done < <(compgen -f -- "${2//\\/}")
  compopt -o nospace
}

# Reads COMP_WORDS, COMP_CWORD and _q_completion_directory. Sets COMPREPLY.
function _q_complete_word {
  local candidates=() candidate current_word=${COMP_WORDS[COMP_CWORD]}
  [[ $current_word != '=' ]] || current_word=''
  COMPREPLY=()
  # With `@` in COMP_WORDBREAKS, bash makes it a word of its own. $2 is the text that readline replaces.
  if [[ $current_word == @* || ${COMP_WORDS[COMP_CWORD - 1]} == @ ]]; then
    _q_complete_path_reference "${2%"${2#@}"}" "${current_word#@}"
    return 0
  fi
  declare -F _q_find_candidates >/dev/null || {
    builtin source "$_q_completion_directory/tables.sh" && builtin source "$_q_completion_directory/candidates.sh"
  } 2>/dev/null
  if ! _q_find_candidates "$current_word" "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null; then
    compopt -o default
    return 0
  fi
  for candidate in "${candidates[@]}"; do
    printf -v candidate %q "${candidate%%:*}"
    [[ $candidate != "$current_word"* ]] || COMPREPLY+=("$candidate")
  done
}

complete -F _q_complete_word "${_q_command_name:-q}"
