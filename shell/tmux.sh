# shellcheck shell=bash disable=SC2034,SC2154
# Capturing a tmux pane, which needs no restart. Sourced only if TMUX is set.

# Succeed if the terminal is a tmux pane; other terminals can inherit TMUX. Sets _q_pane_state to 1 or 0, for whether
# the pane has a pipe, followed by the path of its terminal.
_q_is_tmux_pane() {
  [[ -n ${TMUX-} && -n ${TMUX_PANE-} ]] || return 1
  _q_pane_state=$(command tmux display-message -p -t "$TMUX_PANE" '#{pane_pipe}#{pane_tty}' 2>/dev/null)
  [[ $_q_pane_state == */"$_q_terminal_name" ]]
}

# Pipe this pane to a capture server. Fails if the terminal is not a pane. Exports Q_TAP and Q_TTY, or sets
# _q_no_capture.
_q_start_tmux_capture() {
  _q_is_tmux_pane || return 1
  local pane_state=$_q_pane_state server_command=exec word quoted_text
  if [[ $pane_state == 0* ]]; then
    local socket_path=$_q_runtime_directory/$$.$RANDOM$RANDOM$RANDOM.tmux.sock
    for word in "$_q_python_path" -I -S "$_q_package_directory/shell_integration/capture/__main__.py" \
      tmux "$socket_path"; do
      _q_quote_text "$word"
      server_command+=" $quoted_text"
    done
    # tmux expands both # and % in the command.
    server_command=${server_command//[#]/##}
    if command tmux pipe-pane -t "$TMUX_PANE" "${server_command//[%]/%%}" 2>/dev/null; then
      export Q_TAP=$socket_path Q_TTY=${pane_state#?}
    fi
  fi
  # A pane has one pipe. One that was already open belongs to another program, or to a server that is still starting.
  if [[ ${Q_TTY-} == "${pane_state#?}" && ${Q_TAP-} == *.tmux.sock ]]; then
    _q_use_capture_server
  else
    _q_no_capture=pipe
  fi
}
