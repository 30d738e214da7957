# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# bash's bindings for Enter and Q_KEY. Each `bind -x` command takes "$_" as its last argument, which preserves $_.
# It must be a simple command: inside a here-document, bash would not parse `{` or `if`.

# Run _q_accept_line. Reads and sets no variables itself.
_q_handle_enter() {
  _q_are_hooks_off && return 0
  _q_load_hooks
  _q_accept_line
} 2>/dev/null

# An element of bash-preexec's preexec_functions. atuin's key binding runs the selected command itself, with no Enter
# and no PS0, and calls those functions. bash-preexec's own calls are ignored, since any key binding can cause one.
_q_handle_preexec() {
  [[ ${FUNCNAME[1]-} == *accept_line* ]] && _q_load_hooks && _q_start_command "$1"
  return 0
} 2>/dev/null

# Run the widget. Reads $?.
_q_handle_key_binding() {
  local exit_status=$?
  _q_load_deferred_scripts
  _q_replace_buffer "$exit_status"
}

# Bind Enter and Q_KEY in each of _q_keymaps. Sets _q_are_keys_bound.
_q_bind_keys() {
  local keymap output prefix=$_q_sequence_prefix
  [[ -o emacs || -o vi ]] && [[ -t 0 || -n $_q_deferred_context ]] || return 0
  _q_collect_output _q_print_wrapped_keys
  for keymap in "${_q_keymaps[@]}"; do
    bind -m "$keymap" -x "\"${prefix}0~\": _q_handle_enter \"\$_\""
    _q_wrap_key '\C-m' 1 accept-line
    _q_wrap_key '\C-j' 2 accept-line # what Enter becomes in typeahead
    if [[ $keymap == emacs ]]; then
      _q_wrap_key '\C-o' 3 operate-and-get-next
      bind -m emacs -x "\"${prefix}10~\": _q_stop_watching_keys \"\$_\""
      _q_wrap_key '\C-x(' 11 start-kbd-macro 10
    fi
    [[ -z $_q_key_sequence ]] || _q_bind_widget
  done
  _q_are_keys_bound=1
}

# Bind _q_key_sequence. Reads keymap, prefix and _q_are_keys_bound.
_q_bind_widget() {
  local macro=${prefix}9~
  bind -m "$keymap" -x "\"$macro\": _q_handle_key_binding \"\$_\""
  if [[ $keymap == vi-insert ]]; then
    # While Ctrl-X has its own binding, readline waits only 0.5 s for the next key.
    [[ $_q_key_sequence != '\C-'[xX]?* || -n $_q_are_keys_bound ]] || bind -m vi-insert -r '\C-x'
    # readline clears the undo list when a line first enters command mode, so enter and leave that mode first.
    bind -m vi-insert "\"${prefix}7~\": vi-movement-mode"
    bind -m vi-command "\"${prefix}8~\": vi-append-eol"
    macro=${prefix}7~${prefix}8~$macro
  fi
  bind -m "$keymap" "\"$_q_key_sequence\": \"$macro${prefix}6~\""
}

# Print the keys of the functions that _q_bind_keys wraps, in each of _q_keymaps. Sets keymap.
_q_print_wrapped_keys() {
  for keymap in "${_q_keymaps[@]}"; do
    builtin printf '%s ' "$keymap"
    bind -m "$keymap" -q accept-line
  done
  builtin printf 'emacs '
  bind -m emacs -q operate-and-get-next
  builtin printf 'emacs '
  bind -m emacs -q start-kbd-macro
}

# _q_wrap_key KEY SLOT DEFAULT_FUNCTION [HOOK_SLOT]: make KEY run _q_handle_enter, or the command in HOOK_SLOT, and then
# its previous binding. Reads keymap, prefix and output (from _q_print_wrapped_keys).
_q_wrap_key() {
  local slot=\"$prefix$2~\" macro=\"$prefix${4:-0}~$prefix$2~\" default_keys=${output#*"$keymap $3 "}
  if [[ -z $output || ${default_keys%%$'\n'*} == *"\"$1\""* ]]; then
    bind -m "$keymap" "$slot: $3"
  else
    local output option binding
    for option in -s -X -p; do
      _q_collect_output bind -m "$keymap" "$option"
      output=$'\n'$output
      [[ $output != *$'\n'"\"$1\""[:\ ]* ]] || break
    done
    [[ $output == *$'\n'"\"$1\""[:\ ]* ]] || return 0
    binding=${output#*$'\n'"\"$1\""} binding=${binding%%$'\n'*} binding=${binding#:} binding=${binding# }
    [[ $binding != "$macro" ]] || return 0
    if [[ $option == -X ]]; then
      # `bind -X` escapes quotes and backslashes, and `bind -x` does not unescape them.
      binding=${binding:1:-1} binding=${binding//'\"'/'"'} binding=${binding//\\\\/\\}
      bind -m "$keymap" -x "$slot: $binding"
    else
      bind -m "$keymap" "$slot: $binding"
    fi
  fi
  bind -m "$keymap" "\"$1\": $macro"
}
