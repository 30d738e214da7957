# shellcheck shell=bash disable=SC1001,SC2296,SC2298 # zsh-specific expansions
# q for zsh:  source q.zsh PYTHON [NAME]
#
# This file is parsed with the user's aliases and options, hence the backslashes. The other files are parsed without.
[[ -o interactive ]] || \return 0

# Source load.sh with default options. Reads and sets no variables itself.
function _q_load_scripts {
  \builtin emulate -L zsh -o no_aliases
  \builtin source "${1:h}/load.sh" zsh "$@"
}
\_q_load_scripts "${${(%):-%x}:a}" "${ZSH_EVAL_CONTEXT%%:*}${ZSH_EXECUTION_STRING+ -c}" "$@"
\builtin unfunction _q_load_scripts
