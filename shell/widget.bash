# shellcheck shell=bash disable=SC2034,SC2154
# The key binding's widget in bash.

# _q_replace_buffer STATUS: replace the edit buffer with q's proposal. STATUS is the $? that the prompt shows.
# Reads PS1. Reads and sets READLINE_LINE; sets READLINE_POINT.
_q_replace_buffer() {
  local - new_line typeahead interrupt_trap prompt
  set +aeu
  # readline has cleared the prompt's last row, and will redraw only that row.
  _q_set_status "$1"
  prompt=${PS1@P} prompt=${prompt//[$'\1\2']/}
  builtin printf '%s\n' "${prompt##*$'\n'}$READLINE_LINE" >&2

  # Ctrl-C is for q; by default bash would also abandon the line.
  interrupt_trap=$(builtin trap -p INT)
  builtin trap : INT
  _q_replay_keys ''
  if _q_request_line "$READLINE_LINE"; then
    _q_read_typeahead
    _q_replay_keys "$typeahead"
    READLINE_LINE=$new_line READLINE_POINT=${#new_line}
  fi
  eval "${interrupt_trap:-builtin trap - INT}"
  [[ $prompt != *$'\n'* ]] || builtin printf '%s\n' "${prompt%$'\n'*}" >&2
}

# _q_replay_keys KEYS: define the macro that the key binding runs last. Reads _q_keymaps. Appends to new_line.
_q_replay_keys() {
  # Leading text is inserted directly. In a macro, bash 5.1 would read the bytes of é as Meta keys.
  local keymap macro='' index text=${1%%[[:cntrl:]]*}
  new_line+=$text
  for ((index = ${#text}; index < ${#1}; index++)); do
    [[ ${1:index:1} != [[:ascii:]] ]] || builtin printf -v macro '%s\\%03o' "$macro" "'${1:index:1}"
  done
  for keymap in "${_q_keymaps[@]}"; do
    bind -m "$keymap" "\"${_q_sequence_prefix}6~\": \"$macro\""
  done
}
