# shellcheck shell=bash disable=SC2034,SC2154,SC2296,SC2298 source=/dev/null # zsh-specific expansions
# Tab completion for zsh. The tables are loaded at the first Tab.

typeset -g _q_completion_directory=${${(%):-%x}:a:h}

# Call _q_find_candidates with default options. Reads _q_completion_directory. Sets candidates.
function _q_load_candidates {
  emulate -L zsh -o no_aliases
  ((${+functions[_q_find_candidates]})) || {
    builtin source "$_q_completion_directory/tables.sh" && builtin source "$_q_completion_directory/candidates.sh"
  } 2>/dev/null
  _q_find_candidates "$@" 2>/dev/null
}

# The compsys completer. Reads words, CURRENT, PREFIX and IPREFIX.
function _q_complete_word {
  local -a candidates previous_words
  previous_words=("${(@Q)words[2,CURRENT-1]}")
  if compset -P 1 @; then
    _files
    return
  fi
  ! compset -P 1 '--*=' || previous_words+=("${IPREFIX%=}")
  if _q_load_candidates "$PREFIX" "${previous_words[@]}"; then
    _describe "${_q_command_name:-q}" candidates
  else
    _files
  fi
}

# The compctl completer, for a zsh that never runs compinit. Sets reply.
function _q_complete_with_compctl {
  emulate -L zsh
  local -a candidates line
  local word_index
  read -rcA line
  read -rcn word_index
  _q_load_candidates "$1" "${(@)line[${line[(i)${_q_command_name:-q}]}+1,word_index-1]}"
  reply=("${candidates[@]%%:*}")
}

# Runs at every prompt, because each later compinit discards all completers. Reads and sets _comps.
function _q_register_completion {
  emulate -L zsh
  ((!${+functions[compdef]})) || [[ ${_comps[${_q_command_name:-q}]} == _q_complete_word ]] ||
    compdef _q_complete_word "${_q_command_name:-q}"
  return 0
}

_q_register_completion
precmd_functions+=(_q_register_completion)
if ((!${+functions[compdef]})); then
  compctl -K _q_complete_with_compctl + -f -x 's[@]' -f -- "${_q_command_name:-q}"
  # q's alias starts with these modifiers, and compctl must be told that a command follows them.
  compctl -l '' -x 'p[1]' -m -- noglob nocorrect
fi
