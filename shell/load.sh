# shellcheck shell=bash disable=SC2034,SC2154 source=/dev/null
# Loads the scripts, in zsh or bash. A second load redefines the functions and preserves the session state.
#
#   source load.sh zsh|bash ENTRY_FILE CONTEXT PYTHON [NAME]      CONTEXT is "file" in a start-up file

# `q setup` puts q's line in two start-up files. The second has only to undo what the lines between them removed.
if [[ $3 == file && ${_q_loaded_arguments-} == "$2 $4 ${5-}" ]]; then
  _q_are_hooks_off || _q_attach_hooks
  return 0
fi

builtin source "${2%/*}/state.sh" "$@" && builtin source "$_q_script_directory/capture.sh" || return 0
[[ -z ${_q_tap+x} ]] || builtin source "$_q_script_directory/upgrade.sh"

# Succeed if this shell gets only the function that has q's name. Reads _q_no_capture.
_q_are_hooks_off() { [[ $_q_no_capture == embedded || $_q_no_capture == disabled ]]; }

if [[ $1 == zsh ]]; then
  # _q_is_writable NAME: succeed unless the variable NAME is read-only.
  # shellcheck disable=SC2296
  _q_is_writable() { [[ ${(tP)1} != *readonly* ]]; }
  _q_check_local_names() { :; }
else
  # _q_is_writable NAME...: succeed unless one of these variables is read-only.
  _q_is_writable() { local "$@" 2>/dev/null; }
  # Switch the hooks off if one of their local variables is read-only. Sets _q_no_capture and _q_read_only_name.
  _q_check_local_names() {
    set -- "${!a@}" "${!b@}" "${!c@}" "${!d@}" "${!e@}" "${!f@}" "${!h@}" "${!i@}" "${!k@}" "${!l@}" "${!m@}" \
      "${!n@}" "${!o@}" "${!p@}" "${!q@}" "${!r@}" "${!s@}" "${!t@}" "${!u@}" "${!v@}" "${!w@}"
    _q_is_writable _q_unset "$@" || ! builtin source "$_q_script_directory/read-only.bash" ||
      ! _q_find_read_only_local "$@" || _q_no_capture=disabled
  }
fi

# First, because the pty proxy restarts the shell, which discards all earlier work.
if [[ -z $_q_capture_mode ]]; then
  _q_capture_mode=none
  _q_select_runtime_directory
  _q_read_terminal_name
  [[ -z ${Q_RESTARTED-} ]] || { builtin source "$_q_script_directory/restore.sh" && _q_restore_exports line; }
  builtin source "$_q_script_directory/embedding.sh" && _q_detect_embedding
  _q_are_hooks_off || _q_check_local_names
  _q_are_hooks_off || _q_select_capture "$3" line
fi

builtin source "$_q_script_directory/deferred.sh" && builtin source "$_q_script_directory/startup.sh" || return 0
if _q_are_hooks_off; then
  _q_read_scripts
  _q_report_lost_features
elif [[ $_q_hooks_file == hooks-legacy.bash ]]; then
  _q_load_hooks
  _q_attach_hooks
else
  builtin source "$_q_script_directory/startup.$1"
fi
[[ $3 != file ]] || _q_loaded_arguments="$2 $4 ${5-}"
return 0
