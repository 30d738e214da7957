# shellcheck shell=bash disable=SC2034,SC2154 source=/dev/null
# What zsh and bash do before their first prompt, and the function that has q's name.

# Convert Q_KEY to the `\C-x` and `\e` notation, which both shells read. Sets _q_key_sequence and _q_is_key_invalid.
_q_parse_key_setting() {
  local setting=${Q_KEY:-^Xq}
  _q_key_sequence='' _q_is_key_invalid=''
  case $setting in
    off) return ;;
    # A sequence that starts with a printable character or with Enter would interfere with typing.
    ^[MmJj]* | '\C-'[MmJj]* | \\[rn]* | [!\\^]* | ? | '\C-' | *[\"\']*) setting=^Xq _q_is_key_invalid=1 ;;
  esac
  while [[ -n $setting ]]; do
    case $setting in
      '^['*) _q_key_sequence+='\e' setting=${setting:2} ;;
      '\M-'?*) _q_key_sequence+='\e' setting=${setting:3} ;;
      ^?*) _q_key_sequence+='\C-'${setting:1:1} setting=${setting:2} ;;
      *) _q_key_sequence+=${setting:0:1} setting=${setting:1} ;;
    esac
  done
}

# Apply the settings that depend on the rest of the rc file. Reads and clears _q_deferred_context.
_q_apply_settings() {
  [[ -z ${Q_RESTARTED-} ]] || _q_restore_exports prompt
  [[ -z $_q_deferred_context ]] || _q_select_capture "$_q_deferred_context" prompt
  _q_deferred_context=''
  _q_parse_key_setting
}

# _q_require_writable NAME: fail if the variable NAME is read-only, and set _q_read_only_name.
_q_require_writable() {
  _q_is_writable "$1" && return 0
  _q_read_only_name=${_q_read_only_name:-$1}
  return 1
}

# Print a notice if the start-up files have cost q a feature. Sets _q_hiding_definition.
_q_report_lost_features() {
  [[ $_q_no_capture != embedded ]] || return 0
  _q_find_hiding_definition
  [[ -n $_q_hiding_definition$_q_read_only_name || $_q_no_capture == profile ]] && [[ -t 2 ]] || return 0
  _q_source_script notices.sh && _q_print_startup_notice
}

# Set _q_hiding_definition if q's name is a function of the user's, or an alias that does not call q.
_q_find_hiding_definition() {
  local _q_name=$_q_command_name _q_alias _q_body=_q_run_from_prompt
  _q_hiding_definition=''
  case $_q_hooks_file in
    hooks.zsh) _q_alias=${aliases[$_q_name]-$_q_name} _q_body=${functions[$_q_name]-} ;;
    hooks.bash)
      _q_alias=${BASH_ALIASES[$_q_name]-$_q_name}
      if ! _q_are_hooks_off; then
        local output
        _q_collect_output declare -f -- "$_q_name"
        _q_body=${output:-$_q_body}
      fi
      ;;
    *) return 0 ;;
  esac
  [[ $_q_body == *_q_run_from_prompt* || $_q_body == *"command $_q_name "* ]] || _q_hiding_definition='function'
  [[ " $_q_alias " == *[\ /]"$_q_name "* ]] || _q_hiding_definition='alias'
}

# _q_set_status STATUS: set $?. Reads no variables.
_q_set_status() { return "$1"; }

# Register Tab completion, once for each command name. Reads and sets _q_loaded_completion.
_q_load_completion() {
  local file=${_q_script_directory%/*}/completions/q.$_q_shell
  [[ $_q_loaded_completion != "$_q_command_name $file" && -r $file ]] || return 0
  _q_loaded_completion="$_q_command_name $file"
  builtin source "$file"
}

if [[ -z $_q_shell_id ]] && ! _q_are_hooks_off; then
  _q_shell_id=${Q_SHELL_ID-} _q_command_directory=$PWD
  # `exec zsh` preserves both the PID and the variable. A later shell that reuses the PID lacks the variable.
  [[ $_q_shell_id == "$$".* ]] || _q_shell_id=$$.$RANDOM$RANDOM$RANDOM
  [[ ${Q_SHELL_ID-} == "$_q_shell_id" ]] || export Q_SHELL_ID=$_q_shell_id
fi

builtin unalias "$_q_command_name" 2>/dev/null
builtin eval "function $_q_command_name {
  local _q_previous_status=\$?
  _q_load_deferred_scripts
  _q_run_from_prompt \"\$@\"
}"
