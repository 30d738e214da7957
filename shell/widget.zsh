# shellcheck shell=bash disable=SC2034,SC2154
# The key binding's widget in zsh.

# Replace the edit buffer with q's proposal. Reads and sets BUFFER; sets CURSOR and POSTDISPLAY.
_q_replace_buffer() {
  local _q_shell_options
  _q_list_parser_options
  emulate -L zsh +o xtrace
  local new_line typeahead widget_options=$_q_shell_options
  trap : INT # Ctrl-C is for q; by default zsh would also abandon the line.
  zle -I
  _q_request_line "$BUFFER" || return 0
  zle -R # Until zle has the terminal again, keys without a following Enter cannot be read.
  _q_read_typeahead
  zle split-undo
  BUFFER=$new_line CURSOR=${#new_line} POSTDISPLAY=''
  [[ -z $typeahead ]] || zle -U -- "$typeahead"
  return 0
}
