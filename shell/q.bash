# shellcheck shell=bash disable=SC1001
# q for bash:  source q.bash PYTHON [NAME]
#
# This file is parsed with the user's aliases and options, hence the backslashes. The other files are parsed without.
# When bash runs as sh, it reads ~/.profile too.
[[ $- == *i* && ${0##*[/-]} != sh ]] || \return 0

# Source load.sh with default options. Reads BASH_SOURCE, BASH_LINENO and BASH_EXECUTION_STRING.
function _q_load_scripts {
  \local _q_entry_file="${BASH_SOURCE[0]}" _q_context=typed _q_alias_flag=-u _q_saved_options="${-//[^aeu]/}"
  [[ $_q_entry_file == /* ]] || _q_entry_file=$PWD/$_q_entry_file
  # The outermost call has a line number unless bash itself made it, to read a start-up file.
  [[ ${BASH_LINENO[${#BASH_LINENO[@]} - 1]} != 0 || -n ${BASH_EXECUTION_STRING+x} ]] || _q_context="file"
  ! \shopt -q expand_aliases || _q_alias_flag=-s
  \shopt -u expand_aliases
  \set +aeu
  # shellcheck source=/dev/null
  \builtin source "${_q_entry_file%/*}/load.sh" bash "$_q_entry_file" "$_q_context" "$@"
  \shopt "$_q_alias_flag" expand_aliases
  [[ -z $_q_saved_options ]] || \set "-$_q_saved_options"
}
\_q_load_scripts "$@"
\unset -f _q_load_scripts
# Here, because the function above cannot see the traps.
! \declare -F _q_set_return_trap >/dev/null || \_q_set_return_trap
