# shellcheck shell=bash disable=SC2034,SC2154
# The hook for bash before 5.1, such as macOS's 3.2. It records the command, from history, and its status. There is no
# output capture, automatic quoting or key binding.

# Set current_time, in microseconds, at a resolution of one second. Reads and sets _q_clock_offset and _q_log_last_id.
_q_read_clock() {
  [[ -n ${_q_clock_offset-} ]] || _q_clock_offset=$(($(command date +%s) - SECONDS))
  current_time=$(((_q_clock_offset + SECONDS) * 1000000))
  ((current_time > _q_log_last_id)) || current_time=$((_q_log_last_id + 1))
}

# Record the newest history entry if it changed. Reads and sets _q_history_entry; sets _q_command_directory.
_q_handle_precmd() {
  local exit_status=$? pipeline_statuses="${PIPESTATUS[*]}" entry
  entry=$({ HISTTIMEFORMAT='' builtin history 1; } 2>/dev/null)
  if [[ -n ${_q_history_entry+x} && $entry != "$_q_history_entry" ]]; then
    _q_record_command "$exit_status" "$pipeline_statuses" "${entry#*[0-9][ *] }"
    _q_suggest_fix "$exit_status" "${entry#*[0-9][ *] }"
  fi
  _q_history_entry=$entry _q_command_directory=$PWD
  return "$exit_status"
}

# Sets PROMPT_COMMAND.
_q_attach_hooks() {
  [[ ${PROMPT_COMMAND-} == *_q_handle_precmd* ]] || ! _q_require_writable PROMPT_COMMAND ||
    PROMPT_COMMAND=$'_q_handle_precmd\n'${PROMPT_COMMAND-}
  # Child shells would inherit a call to a function that they do not have.
  export -n PROMPT_COMMAND
}
