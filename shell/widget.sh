# shellcheck shell=bash disable=SC2034,SC2154
# What the key binding's widgets, in widget.zsh and widget.bash, share.

# _q_request_line BUFFER: ask q for a replacement. Sets new_line. Fails if the edit buffer must stay unchanged.
_q_request_line() {
  new_line=$(_q_run_command explain "--key=$1" </dev/tty) && [[ -n $new_line ]]
}

# Read the keys that were pressed while q ran. Sets typeahead to those that are safe to replay; may clear new_line.
_q_read_typeahead() {
  local key
  typeahead=''
  while _q_read_pending_key; do typeahead+=$key; done
  # Enter or Ctrl-O would run a command that the user has not seen, unless Ctrl-U discarded it first.
  if [[ $typeahead == $'\25'* ]]; then
    new_line='' typeahead=${typeahead:1}
  elif [[ $typeahead == *[$'\r\n\17']* ]]; then
    typeahead=''
  fi
}
