# shellcheck shell=bash disable=SC2034,SC2154
# Running the q program.

# _q_run_from_prompt ARGUMENT...: the body of q's function. A pipe's producer has not finished, so it is left to the
# prompt hook. Reads _q_no_capture.
_q_run_from_prompt() {
  [[ ! -t 0 && ${1-} != -n && ${1-} != --no-stdin ]] || _q_are_hooks_off || _q_record_earlier_commands
  _q_run_command "$@"
}

# In `make || q why`, record `make` first. If a function or an alias calls q, only a failure suggests an earlier command.
# Reads _q_previous_status, Q_RECORD and the running line.
_q_record_earlier_commands() {
  local marker current_time line=${_q_running_command-${_q_entered_text-}}
  [[ -n $_q_command_start_time && $line != "$_q_command_name "* ]] || return 0
  _q_contains_command_name "$line" || [[ $_q_previous_status != 0 ]] && ! _q_is_question_only "$line" || return 0
  if [[ $line == ' '* || ${Q_RECORD-} == off || ${Q_HISTORY_SIZE-} == 0 ]]; then
    _q_record_hidden_command || :
  else
    _q_store_command partial "$_q_previous_status" "$_q_previous_status" "$line" || :
    _q_format_marker S
    _q_write_marker || :
  fi
}

# _q_run_command ARGUMENT...: run q with the shell's state. Reads Q_RECORD and _q_runtime_directory.
_q_run_command() {
  local _q_report=''
  # The offline fixer reads PID.names.
  [[ ${Q_RECORD-} == off ]] || _q_are_hooks_off || ! _q_ensure_runtime_directory ||
    { _q_create_private_files "$$.names" && _q_print_names >|"$_q_runtime_directory/$$.names"; } 2>/dev/null || :
  [[ ${1-} != doctor && ${1-} != setup ]] || _q_report=$(_q_print_report 2>/dev/null) || :
  _q_run_program "$@"
}

# Succeed if the installation still exists. Reads _q_python_path and _q_package_directory.
_q_is_installed() { [[ -x $_q_python_path && -r $_q_package_directory/__main__.py ]]; }

# _q_run_program ARGUMENT...: run this installation, or else q from PATH. Reads _q_report and the configuration.
_q_run_program() {
  local _q_shell_options _q_assignment _q_reason=$_q_no_capture
  [[ ${Q_CAPTURE-} != off && ${Q_RECORD-} != off ]] || _q_reason=off
  _q_list_parser_options
  if _q_is_installed; then
    set -- "$_q_python_path" -PS "$_q_package_directory/__main__.py" "$@" # -S, and a path instead of -m, save 3 ms each
  else
    set -- "$_q_command_name" "$@"
  fi
  for _q_assignment in "Q_NAME=$_q_command_name" "Q_SHELL=$_q_shell" "Q_SHELL_PID=$$" \
    "Q_SHELL_DIR=$_q_runtime_directory" "Q_SHELL_OPTIONS=$_q_shell_options" "Q_SHELL_HISTFILE=${HISTFILE-}" \
    "Q_HISTORY_SIZE=${Q_HISTORY_SIZE-}" "Q_SHELL_NO_CAPTURE=$_q_reason" "Q_SHELL_REPORT=${_q_report-}"; do
    local -x "${_q_assignment?}" || set -- env "$_q_assignment" "$@" # The variable may be read-only.
  done 2>/dev/null
  command "$@"
}

# Print Q_SHELL_REPORT for `q doctor` and `q setup`, one NAME=VALUE per line. Reads the capture and key binding state.
_q_print_report() {
  _q_find_hiding_definition
  # hooks-old.bash is the protocol's value for the legacy hooks.
  builtin printf '%s\n' "hooks_file=${_q_hooks_file/legacy/old}" "capture=$_q_capture_mode" \
    "no_capture=$_q_no_capture" "tap=$_q_capture_socket" "key=$_q_key_sequence" "bad_key=$_q_is_key_invalid" \
    "Q_KEY=${Q_KEY-}" "Q_CAPTURE=${Q_CAPTURE-}" "Q_PROSE=${Q_PROSE-}" "Q_RECORD=${Q_RECORD-}" \
    "Q_HISTORY_SIZE=${Q_HISTORY_SIZE-}" "read_only=$_q_read_only_name" "hidden_by=$_q_hiding_definition"
  _q_are_hooks_off && return 0
  _q_ensure_runtime_directory && builtin echo folder=ok
  _q_print_hook_status
}
