# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The hooks for bash 5.1 and later, where PROMPT_COMMAND can be an array whose every element sees the original $?.
#
# bash has no preexec hook, and its history cannot distinguish an ignored duplicate from a private command. So the
# command text comes from Enter (key-bindings.bash), PS2 signals that it continues, and PS0 that it runs.

# Record the finished command. Reads exit_status, pipeline_statuses, _q_entered_text and _q_is_running.
_q_finish_command() {
  local command=$_q_entered_text
  [[ -z $_q_saved_statuses ]] || exit_status=${_q_saved_statuses%% *} pipeline_statuses=${_q_saved_statuses#* }
  if ((_q_is_running)); then
    _q_apply_history_expansion
  elif ((exit_status == 2)) && _q_is_syntax_error "$exit_status" "$command"; then
    pipeline_statuses=$exit_status
  else
    command=''
  fi
  _q_record_command "$exit_status" "$pipeline_statuses" "$command"
  ((_q_is_running)) && _q_end_partial_line
  _q_suggest_fix "$exit_status" "$command"
}

# Quote the line and save it. Reads and sets READLINE_LINE, _q_entered_text, _q_previous_lines and _q_is_continuation.
_q_accept_line() {
  local - line=$READLINE_LINE || return 0 # If the user made `line` read-only, its value must not run.
  set +aeu
  ((_q_is_running)) && return 0 # `read -e` in a running command
  _q_restore_hooks
  if ((_q_is_continuation)); then
    _q_previous_lines=$_q_entered_text$'\n' _q_is_continuation=0
  elif [[ $_q_previous_lines$line != "$_q_entered_text" ]]; then
    # The same line arrives twice if the user's macro for Enter ends in Ctrl-J.
    _q_previous_lines=''
  fi
  _q_quote_line "$_q_previous_lines"
  [[ $line == "$READLINE_LINE" ]] || READLINE_LINE=$line READLINE_POINT=${#line}
  _q_entered_text=$_q_previous_lines$line
  if [[ $PS0 != *"$_q_ps0_hook"* && -n $line ]]; then
    # Without a prompt hook, nothing would end the command.
    [[ $_q_read_only_name == PROMPT_COMMAND ]] || _q_is_running=1
    builtin printf %s "$_q_notice" >/dev/tty
    _q_notice=''
  fi
  return 0
} 2>/dev/null

# _q_start_command LINE: do what Enter and PS0 do. Sets _q_entered_text, _q_is_running and _q_command_start_time.
_q_start_command() {
  local current_time marker=$_q_start_marker
  _q_read_clock
  _q_entered_text=$1 _q_is_running=1 _q_command_start_time=$current_time
  _q_write_marker
}

# Start the prompt on its own row, as zsh does: a row of spaces wraps only after a partial line. readline clears the
# prompt's row before _q_handle_enter, which would erase that output. Reads _q_are_keys_bound and COLUMNS.
_q_end_partial_line() {
  [[ -z $_q_are_keys_bound || $TERM == dumb || ! -t 1 ]] || builtin printf '%*s\r\e[K' "${COLUMNS:-0}" ''
}

# Set current_time, in microseconds. The decimal separator depends on the locale.
_q_read_clock() { current_time=${EPOCHREALTIME/[!0-9]/}; }

# Restore the hooks that were removed since the prompt hook ran, or instead of its running. Sets PROMPT_COMMAND,
# _q_is_running and _q_start_marker.
_q_restore_hooks() {
  local marker
  if [[ -z $_q_is_running ]]; then
    _q_format_marker S
    _q_is_running=0 _q_start_marker=$marker _q_history_number=$HISTCMD
  fi
  [[ -n $_q_saved_statuses ]] || _q_add_prompt_command "$_q_prompt_hook"
  # A later element of PROMPT_COMMAND assigns PS0 or PS2.
  if [[ $PS0 != *"$_q_ps0_hook"* || $PS2 != *"$_q_ps2_hook"* ]] && [[ -z $_q_read_only_name ]] &&
    [[ ${PROMPT_COMMAND[*]} != *_q_install_prompt_hooks* ]] && shopt -q promptvars && _q_is_writable PROMPT_COMMAND; then
    PROMPT_COMMAND+=(_q_install_prompt_hooks)
  fi
}

# Set command from history if `!!` may have changed it, or if it bypassed Enter. Reads _q_history_number.
_q_apply_history_expansion() {
  [[ $command != *$'\n'* ]] || return 0
  # If history did not grow, the line was a duplicate of the last entry, or was ignored.
  [[ $HISTCMD != "$_q_history_number" || $command == '!'[!\ ]* && -o history && -z $HISTIGNORE ]] || return 0
  [[ -z $command || $command == ^* || $command == [!\ ]*!* || $command == !* ]] || return 0
  local output timestamp=''
  local HISTTIMEFORMAT='' || builtin printf -v timestamp "%($HISTTIMEFORMAT)T" -1 # It may be read-only.
  _q_collect_output builtin history 1
  output=${output#*[0-9][ *] } output=${output:${#timestamp}}
  command=${output%$'\n'}
}
