# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Installing the hooks of hooks.bash, and preparing each prompt. The first prompt needs no other code.

# Record the finished command, if any. Resets _q_entered_text, _q_is_running and the other per-command state.
# shellcheck disable=SC2124 # Joining the elements with * would depend on IFS.
_q_handle_precmd() {
  local exit_status=$? pipeline_statuses="${PIPESTATUS[@]}" - marker
  set +aeu
  if [[ -n $_q_is_running || $PWD != "$_q_command_directory" ]]; then
    _q_load_hooks
    _q_finish_command
  else
    _q_format_marker D
    _q_write_marker
  fi
  _q_watch_for_question
  _q_format_marker S
  _q_start_marker=$marker _q_entered_text='' _q_previous_lines='' _q_is_running=0 _q_is_continuation=0
  _q_history_number=$HISTCMD _q_notice='' _q_command_start_time=''
  _q_install_prompt_hooks
}

# _q_collect_output COMMAND...: like $(...), without a subshell. Sets output.
_q_collect_output() {
  output=''
  _q_ensure_runtime_directory || return 0
  "$@" >>"$_q_runtime_directory/$$.out" # The file is empty; after `>`, ext4 would flush it to disk.
  _q_read_output_file
} 2>/dev/null

# Read and truncate PID.out. Sets output.
_q_read_output_file() {
  local REPLY
  builtin read -r -d '' <"$_q_runtime_directory/$$.out"
  output=$REPLY
  [[ -z $output ]] || : >|"$_q_runtime_directory/$$.out"
} 2>/dev/null

# Reads and sets PS0 and PS2. Themes assign them at any time, so this runs at every prompt. It must not run at Enter:
# bash holds a pointer to PS0's value from the prompt onwards, and would print freed memory.
_q_install_prompt_hooks() {
  if shopt -q promptvars; then
    [[ $PS0 == *"$_q_ps0_hook"* ]] || ! _q_require_writable PS0 || PS0+=$_q_ps0_hook
    [[ $PS2 == *"$_q_ps2_hook"* ]] || ! _q_require_writable PS2 || PS2=$_q_ps2_hook$PS2
    export -n PS0 PS2 # Other shells cannot expand the hooks.
  elif _q_is_writable PS0 PS2; then
    PS0=${PS0//"$_q_ps0_hook"/} PS2=${PS2//"$_q_ps2_hook"/}
    [[ -n $PS0 ]] || unset PS0 # bash 5.2 prints garbage for an empty PS0
  fi
}

# _q_add_prompt_command COMMAND. Sets PROMPT_COMMAND[1]: early, so that other hooks' output is not captured, but not
# element 0, which PROMPT_COMMAND=... assigns and most prompt tools rewrite.
_q_add_prompt_command() {
  [[ ${PROMPT_COMMAND[*]} != *"$1"* ]] && _q_require_writable PROMPT_COMMAND || return 0
  PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]}
  PROMPT_COMMAND=("${PROMPT_COMMAND[0]}" "$1" "${PROMPT_COMMAND[@]:1}")
}

# Remove q's RETURN trap, and write the DEBUG trap to PID.out. Only a function with the trace attribute sees them.
_q_inspect_traps() {
  local REPLY _q_file=$_q_runtime_directory/$$.out
  [[ -O $_q_runtime_directory && ! -L $_q_runtime_directory ]] || return 0
  { builtin trap -p RETURN >>"$_q_file" && builtin read -r <"$_q_file"; } || :
  [[ ${REPLY-} != *_q_handle_return* ]] || builtin trap - RETURN
  { : >|"$_q_file" && builtin trap -p DEBUG >>"$_q_file"; } || :
} 2>/dev/null
declare -ft _q_inspect_traps

# Replace _q_first_prompt_hook with _q_prompt_hook. Reads and sets PROMPT_COMMAND and PS0.
# shellcheck disable=SC2124,SC2317
_q_replace_first_prompt_hook() {
  local index
  [[ $PS0 != *"$_q_recovery_hook"* ]] || ! _q_is_writable PS0 || PS0=${PS0//"$_q_recovery_hook"/}
  if ! _q_is_writable PROMPT_COMMAND; then
    # The variable became read-only below q's line, so the functions that it names must do the work of _q_prompt_hook.
    _q_inspect_traps() { _q_saved_statuses="$? ${PIPESTATUS[@]}"; }
    _q_finish_initialization() { _q_handle_precmd; } 2>/dev/null
    _q_handle_precmd 2>/dev/null
    return
  fi
  if [[ ${PROMPT_COMMAND[*]} != *"$_q_prompt_hook"* ]]; then
    for index in "${!PROMPT_COMMAND[@]}"; do
      PROMPT_COMMAND[index]=${PROMPT_COMMAND[index]//"$_q_first_prompt_hook"/"$_q_prompt_hook"}
    done
    _q_add_prompt_command "$_q_prompt_hook"
    _q_handle_precmd 2>/dev/null
  fi
  for index in "${!PROMPT_COMMAND[@]}"; do
    [[ ${PROMPT_COMMAND[index]} != "$_q_first_prompt_hook" ]] || unset 'PROMPT_COMMAND[index]'
  done
}

# Runs at the first prompt. An earlier `bind` would initialize readline before the rc file sets INPUTRC or the locale.
# Sets variables only through the functions that it calls.
# shellcheck disable=SC2317
_q_finish_initialization() {
  local -
  set +aeu
  _q_check_local_names
  if _q_are_hooks_off; then
    _q_finish_initialization() { :; }
    _q_inspect_traps() { :; }
    _q_report_lost_features
    return
  fi
  local output=''
  _q_apply_settings
  _q_ensure_runtime_directory && _q_read_output_file
  _q_replace_first_prompt_hook
  [[ -z $_q_early_inputrc ]] || _q_undo_early_binding 2>/dev/null
  _q_bind_keys 2>/dev/null
  [[ ${preexec_functions[*]-_q_handle_preexec} == *_q_handle_preexec* ]] || ! _q_is_writable preexec_functions ||
    preexec_functions+=(_q_handle_preexec)
  _q_watch_for_question
  _q_evaluate_sources _q_load_completion
  _q_report_lost_features
  [[ -z $output ]] || { _q_source_script debug-trap.bash && _q_wrap_debug_trap "$output"; }
}

# Succeed if a start-up file that is being read may drop q's element of PROMPT_COMMAND, as kitty's script does.
_q_may_lose_prompt_hook() {
  local file contents
  [[ -z ${KITTY_INSTALLATION_DIR-} ]] || return 0 # The rc file may source that script itself.
  for file in "${BASH_SOURCE[@]}"; do
    [[ $file != "$_q_script_directory"/* && -f $file && -r $file ]] || continue
    builtin mapfile -d '' contents <"$file"
    [[ ${contents[0]} != *'PROMPT_COMMAND=('* && ${contents[0]} != *'unset PROMPT_COMMAND'* ]] || return 0
  done
  return 1
}

# Arrange for _q_finish_initialization to run. If it might not, bind the keys now: Enter then restores the hooks.
# Sets PROMPT_COMMAND and PS0.
_q_attach_hooks() {
  _q_add_prompt_command "$_q_first_prompt_hook"
  [[ -z $_q_is_running ]] || return 0
  if [[ ${PROMPT_COMMAND[*]} != *"$_q_first_prompt_hook"* ]]; then
    _q_is_running=0
    _q_source_script early-bindings.bash && _q_bind_keys_early 2>/dev/null
    _q_load_completion
    _q_report_lost_features
    return
  fi
  [[ $PS0 == *"$_q_recovery_hook"* ]] || ! _q_is_writable PS0 || PS0+=$_q_recovery_hook
  _q_may_lose_prompt_hook || return 0
  _q_source_script early-bindings.bash && _q_bind_keys_early 2>/dev/null
  _q_install_prompt_hooks
}

# Add q's element again after each later `source` in the start-up files, since that file may have dropped it. The user's
# own RETURN trap takes precedence.
_q_set_return_trap() {
  [[ -z $_q_is_running${BASH_EXECUTION_STRING+x} && -O $_q_runtime_directory && ! -L $_q_runtime_directory ]] || return 0
  builtin trap -p RETURN >>"$_q_runtime_directory/$$.out" || return 0
  [[ -s $_q_runtime_directory/$$.out ]] || builtin trap -- '_q_handle_return "$_"' RETURN
  : >|"$_q_runtime_directory/$$.out"
} 2>/dev/null
declare -ft _q_set_return_trap

# Sets PROMPT_COMMAND, until the first prompt.
_q_handle_return() {
  [[ -n $_q_is_running || ${PROMPT_COMMAND[*]-} == *"$_q_first_prompt_hook"* ]] || _q_evaluate_sources _q_attach_hooks
} 2>/dev/null

_q_ensure_runtime_directory && _q_create_private_files "$$.out" 2>/dev/null
# shellcheck source=/dev/null
_q_read_scripts && builtin source "$_q_script_directory/key-bindings.bash" &&
  builtin source "$_q_script_directory/wake.bash" && _q_attach_hooks
