# shellcheck shell=bash disable=SC2034,SC2154,SC2296 # zsh-specific parameters and expansions
# The zsh implementation of the functions that the shared scripts call. compat.bash defines the same functions.

# _q_contains_global_alias TEXT: succeed if a word of TEXT is a global alias. Reads galiases.
_q_contains_global_alias() {
  local name
  for name in ${(k)galiases}; do [[ " $1 " != *" $name "* ]] || return 0; done
  return 1
}

# _q_is_user_defined NAME: succeed if NAME is an alias or a function. Reads aliases and functions.
_q_is_user_defined() { [[ -n ${aliases[$1]+x}${functions[$1]+x} ]]; }

# Run _q_parse_line on bytes, which is much faster than on characters. Sets no variables.
_q_run_parser() {
  emulate -L zsh +o multibyte
  _q_parse_line "$@"
}

# Succeed if # starts a comment at the prompt. Reads no variables.
_q_has_comments() { [[ -o interactive_comments ]]; }

# Set _q_shell_options to the enabled options that q/shell_integration/dialect.py knows. The widget sets it before
# `emulate` hides the user's options.
_q_list_parser_options() {
  setopt local_options no_warn_nested_var
  _q_shell_options=${widget_options-}
  [[ -z ${widget_options+x} ]] || return 0
  [[ ! -o banghist ]] || _q_shell_options+=' histexpand'
  [[ ! -o extendedglob ]] || _q_shell_options+=' extendedglob'
  [[ ! -o rcquotes ]] || _q_shell_options+=' rcquotes'
}

# Read one key without blocking. Sets key.
_q_read_pending_key() { builtin read -rs -t 0 -k 1 key; }

# Print NUL-terminated fields: all function names, then each alias's name and value. Reads functions and aliases.
_q_print_names() {
  emulate -L zsh
  builtin printf '%s\0' "${(kj: :)functions[(I)[^_]*]}" "${(@kv)aliases}"
}

# Print the report's lines about hooks and key bindings. Reads the hook arrays, _q_entered_text and _q_key_sequence.
_q_print_hook_status() {
  emulate -L zsh
  local keymap
  [[ "${precmd_functions[*]} ${preexec_functions[*]}" == *_q_handle_precmd*_q_handle_preexec* ]] && print hooks=ok
  # A plugin may have wrapped q's widget, so test whether that saw the current line.
  [[ -n $_q_entered_text ]] && print enter=ok
  for keymap in emacs viins vicmd; do
    [[ $(bindkey -M $keymap "$_q_key_sequence") == *' q-explain' ]] || print "unbound=$keymap"
  done
}
