# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Sourced only if _q_finish_initialization might not run. The keys are then bound at once, and Enter restores the hooks.

# Bind the keys while the start-up files are being read. Sets _q_early_key_sequence and _q_early_inputrc.
_q_bind_keys_early() {
  [[ -z $_q_are_keys_bound ]] || return 0
  _q_parse_key_setting
  _q_bind_keys
  _q_early_key_sequence=$_q_key_sequence _q_early_inputrc=${INPUTRC:-none}
}

# Apply INPUTRC and Q_KEY if they have changed since _q_bind_keys_early. Clears the variables that it set.
_q_undo_early_binding() {
  local keymap
  [[ $_q_early_inputrc == "${INPUTRC:-none}" ]] || bind -f "$INPUTRC"
  if [[ -n $_q_early_key_sequence && $_q_early_key_sequence != "$_q_key_sequence" ]]; then
    for keymap in "${_q_keymaps[@]}"; do bind -m "$keymap" -r "$_q_early_key_sequence"; done
  fi
  _q_early_key_sequence='' _q_early_inputrc=''
}
