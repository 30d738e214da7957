# shellcheck shell=bash disable=SC2034,SC2154
# The bash implementation of the functions that the shared scripts call. compat.zsh defines the same functions.

# Fail, since bash has no global aliases. Reads no variables.
_q_contains_global_alias() { return 1; }

# _q_is_user_defined NAME: succeed if NAME is an alias or a function. Reads BASH_ALIASES.
_q_is_user_defined() { [[ -n ${BASH_ALIASES[$1]+x} ]] || declare -F -- "$1" >/dev/null; }

# Run _q_parse_line on bytes, which is much faster than on characters, and case-sensitively. Sets no variables.
_q_run_parser() {
  local exit_status case_flag=-u
  local LC_ALL=C 2>/dev/null # It may be read-only.
  ! shopt -q nocasematch || case_flag=-s
  shopt -u nocasematch
  _q_parse_line "$@"
  exit_status=$?
  shopt "$case_flag" nocasematch
  return $exit_status
}

# Succeed if # starts a comment at the prompt. Reads no variables.
_q_has_comments() { shopt -q interactive_comments; }

# Set _q_shell_options to the enabled options that q/shell_integration/dialect.py knows. Reads SHELLOPTS.
_q_list_parser_options() {
  _q_shell_options=''
  [[ :$SHELLOPTS: != *:histexpand:* ]] || _q_shell_options=histexpand
}

# Read one key without blocking. Sets key.
_q_read_pending_key() { builtin read -t 0 && builtin read -rs -N 1 key; }

# Print NUL-terminated fields: all function names, then each alias's name and value. Reads BASH_ALIASES.
_q_print_names() {
  local name
  compgen -A function -X '_*'
  builtin printf '\0'
  for name in "${!BASH_ALIASES[@]}"; do
    builtin printf '%s\0' "$name" "${BASH_ALIASES[$name]}"
  done
}

# Print the report's lines about hooks and key bindings. Reads PROMPT_COMMAND, _q_hooks_file and _q_keymaps.
_q_print_hook_status() {
  local keymap macros enter_status=ok
  [[ ${PROMPT_COMMAND[*]-} == *_q_handle_precmd* || ${PROMPT_COMMAND[*]-} == *_q_finish_init* ]] && echo hooks=ok
  [[ $_q_hooks_file == hooks.bash ]] || return 0
  shopt -q promptvars || echo promptvars=off
  for keymap in "${_q_keymaps[@]}"; do
    macros=$(bind -m "$keymap" -s)
    [[ $macros == *"\"\\C-m\": \"${_q_sequence_prefix}0~"* ]] || enter_status=lost
    [[ $macros == *"${_q_sequence_prefix}9~"* ]] || echo "unbound=$keymap"
  done
  echo "enter=$enter_status"
}
