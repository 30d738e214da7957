# shellcheck shell=bash disable=SC2034,SC2154
# The command history, which q/shell_integration/history_log.py reads. This runs at every prompt, so it uses only
# builtins. PID.id holds Q_SHELL_ID. Records are appended to PID.history0 or PID.history1; when one file is
# full, the other is emptied and takes over. A record is these NUL-terminated fields, with times in microseconds:
#
#   \036 and the version, the kind, the end time (which is also the command id), and unless the kind is "hidden":
#   the start time, shell, capture mode, capture socket, status, pipeline statuses, directory and command text

# _q_append_record KIND FIELD... Reads current_time and Q_HISTORY_SIZE. Reads and sets the _q_log_ variables.
_q_append_record() {
  local kind=$1 size=${Q_HISTORY_SIZE:-100}
  shift
  [[ $size != *[!0-9]* ]] || size=100
  [[ -s $_q_runtime_directory/$$.id && -O $_q_runtime_directory && ! -L $_q_runtime_directory ]] ||
    _q_ensure_history_files || return 0
  ((_q_log_count < 10#$size)) || _q_rotate_log
  [[ $kind != command ]] || _q_log_count=$((_q_log_count + 1))
  _q_log_kind=$kind _q_log_last_id=$current_time
  { builtin printf '%s\0' $'\036'2 "$kind" "$current_time" "$@" >>"$_q_runtime_directory/$$.history$_q_log_index"; } 2>/dev/null
}

# Empty the older file, and have the capture server drop its outputs. Reads and sets the _q_log_ variables.
_q_rotate_log() {
  local marker
  _q_format_marker "Px$_q_log_rotated_id"
  _q_write_marker
  _q_log_index=$((1 - _q_log_index)) _q_log_count=0 _q_log_rotated_id=$_q_log_last_id
  { : >|"$_q_runtime_directory/$$.history$_q_log_index"; } 2>/dev/null
}

# Succeed if this shell's files exist or can be created, as after a logout removed them. Reads _q_shell_id.
_q_ensure_history_files() {
  _q_ensure_runtime_directory || return
  [[ ! -s $_q_runtime_directory/$$.id ]] || return 0
  { _q_create_shell_files "$$.id" "$$.cwd" && builtin printf '%s\0' "$_q_shell_id" >|"$_q_runtime_directory/$$.id"; } 2>/dev/null
}

# Start or continue the history. Reads _q_shell_id. Sets the _q_log_ variables.
_q_initialize_history() {
  local file stored_id='' prefix=$_q_runtime_directory/$$
  _q_log_index=0
  _q_ensure_runtime_directory || return 0
  [[ ! -s $prefix.id ]] || builtin read -r -d '' stored_id <"$prefix.id"
  if [[ $stored_id != "$_q_shell_id" ]]; then
    for file in id rec history0 history1; do
      [[ ! -s $prefix.$file ]] || : >|"$prefix.$file"
    done
  elif [[ -s $prefix.history0 ]]; then
    _q_log_kind='command'
    [[ ! -s $prefix.history1 || $prefix.history0 -nt $prefix.history1 ]] || _q_log_index=1
  fi
  _q_ensure_history_files
}

# Write PID.cwd, which the pty proxy follows. Reads _q_capture_mode and Q_RECORD. Reads and sets _q_written_directory.
_q_write_directory() {
  _q_written_directory=$PWD
  [[ $_q_capture_mode == relay && ${Q_RECORD-} != off ]] && _q_ensure_history_files || return 0
  { builtin printf %s "$PWD" >|"$_q_runtime_directory/$$.cwd"; } 2>/dev/null
}

# _q_record_command STATUS PIPELINE_STATUSES COMMAND, at the prompt. A question refers to the previous command, so it
# has no record. A private command has only a hidden one. Reads Q_RECORD and _q_log_kind. Sets _q_command_directory.
_q_record_command() {
  local marker current_time
  [[ $PWD == "${_q_written_directory-}" ]] || _q_write_directory
  # The pattern spares most commands two function calls.
  if [[ -z $3 ]] ||
    { [[ $3 == *"$_q_command_name"* ]] && _q_is_question_only "$3" && ! _q_has_failed_producer "$2" "$3"; }; then
    _q_format_marker D
    _q_write_marker
  elif [[ $3 == ' '* || ${Q_RECORD-} == off || ${Q_HISTORY_SIZE-} == 0 ]]; then
    _q_record_hidden_command
    _q_format_marker D
    _q_write_marker
  else
    _q_store_command command "$@"
  fi
  _q_command_directory=$PWD
}

# _q_store_command KIND STATUS PIPELINE_STATUSES COMMAND. Reads _q_command_start_time and _q_command_directory.
_q_store_command() {
  _q_read_clock
  _q_format_marker "E$current_time"
  _q_append_record "$1" "$_q_command_start_time" "$_q_shell" "$_q_capture_mode" "${marker:+$_q_capture_socket}" \
    "$2" "$3" "$_q_command_directory" "$4"
  _q_write_marker
}

# Note only that a command ran, so that q does not take an older one for the last. Reads _q_log_kind.
_q_record_hidden_command() {
  [[ $_q_log_kind == command || $_q_log_kind == partial ]] || return 0
  _q_read_clock
  _q_append_record hidden
}

# _q_has_failed_producer PIPELINE_STATUSES LINE: succeed if `make` failed in `make | q why`. Reads _q_command_name.
_q_has_failed_producer() {
  [[ $1 == [!0]*' '* && $1 != '141 '* && $2 != "$_q_command_name "* ]]
}

# _q_is_syntax_error STATUS LINE, for a line that did not run. If it was blank, interrupted or returned by history
# expansion instead, STATUS is 130 or an earlier command's. Reads no variables.
_q_is_syntax_error() {
  [[ $1 == [12] && $2 == [![:space:]#]* && $2 != *!* ]]
}
