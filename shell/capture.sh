# shellcheck shell=bash disable=SC2034,SC2154
# Selecting how this terminal's output is captured, and marking where each command starts and ends.

# Succeed if _q_runtime_directory exists, or can be created, and is private. Called before every write: a logout can
# remove it during a tmux session, and in /tmp another user can then take its name.
_q_ensure_runtime_directory() {
  [[ -O $_q_runtime_directory && ! -L $_q_runtime_directory && -e $_q_runtime_directory/.private ]] ||
    _q_create_runtime_directory 2>/dev/null
}

# Reads _q_runtime_directory. No bash builtin can read a mode, so the file .private records that it is 0700.
_q_create_runtime_directory() {
  local directory=$_q_runtime_directory
  [[ -e $directory || ! -w ${directory%/*} ]] || command mkdir -m 700 "$directory"
  [[ -d $directory && -O $directory && ! -L $directory ]] && command chmod 700 "$directory" &&
    _q_create_shell_files .private
}

# _q_create_shell_files NAME...: create these files, and those that the hooks write. Sets no variables.
_q_create_shell_files() {
  _q_create_private_files "$@" "$$.history0" "$$.history1" ${BASH_VERSION:+"$$.out"}
}

# _q_create_private_files NAME...: create each missing file with mode 0600. Reads _q_runtime_directory.
_q_create_private_files() {
  local name saved_umask='' exit_status=0
  for name in "$@"; do
    [[ ! -e $_q_runtime_directory/$name ]] || continue
    [[ -n $saved_umask ]] || { _q_read_umask && builtin umask 077; }
    builtin printf '' >|"$_q_runtime_directory/$name" || exit_status=1
  done
  [[ -z $saved_umask ]] || builtin umask "$saved_umask"
  return $exit_status
}

# Set saved_umask. A subshell would delay the first prompt, so the value goes through a file, if one exists already.
# Shells that start together share that file: the PID around the value shows that no other shell wrote in between.
_q_read_umask() {
  local REPLY='' file=$_q_runtime_directory/.private
  if [[ -e $file ]]; then
    : >|"$file"
    { builtin printf %s "$$ " && builtin umask && builtin printf %s "$$"; } >>"$file"
    builtin read -r -d '' <"$file" || :
  fi
  saved_umask=${REPLY#"$$ "} saved_umask=${saved_umask%$'\n'"$$"}
  [[ $saved_umask == [0-7][0-7][0-7] || $saved_umask == 0[0-7][0-7][0-7] ]] || saved_umask=$(builtin umask)
}

# Set _q_runtime_directory, as q/core/environment.py computes it.
_q_select_runtime_directory() {
  if [[ -d ${XDG_RUNTIME_DIR-} && -O $XDG_RUNTIME_DIR ]]; then
    _q_runtime_directory=${XDG_RUNTIME_DIR%/}/q
  else
    _q_runtime_directory=${TMPDIR:-/tmp}
    _q_runtime_directory=${_q_runtime_directory%/}/q-$EUID
  fi
  [[ $_q_runtime_directory == /* ]] || _q_runtime_directory=$PWD/$_q_runtime_directory
}

# _q_select_capture CONTEXT line|prompt: the second argument is the stage of start-up. Does not return if it starts the
# pty proxy. Reads Q_CAPTURE, Q_RECORD, Q_TAP and Q_TTY. Sets _q_capture_mode, _q_capture_socket, _q_no_capture and
# _q_deferred_context.
# shellcheck source=/dev/null
_q_select_capture() {
  local embedding=$_q_no_capture
  _q_no_capture='' _q_deferred_context=''
  _q_read_terminal_name
  if ! _q_ensure_runtime_directory; then
    _q_no_capture=folder
  elif [[ ${Q_CAPTURE-} == off || ${Q_RECORD-} == off ]]; then
    _q_no_capture=off
  elif [[ $_q_hooks_file == hooks-legacy.bash ]]; then
    _q_no_capture=system
  elif _q_has_terminal && [[ -S ${Q_TAP-} && -O $Q_TAP && ${Q_TTY##*/} == "$_q_terminal_name" ]]; then
    # The pty proxy's own shell, a nested shell, or `exec zsh`.
    _q_use_capture_server
  elif [[ $embedding == editor ]]; then
    _q_no_capture=editor
  else
    builtin source "$_q_script_directory/restart.sh" || return 0
    [[ $2 == prompt ]] || _q_save_startup_state
    if ! _q_has_terminal; then
      # The rc file may restore the standard streams before it ends.
      _q_no_capture=terminal _q_deferred_context=$1
    elif [[ $1 != file ]]; then
      _q_no_capture=late
    elif [[ -z ${TMUX-} ]] || ! { builtin source "$_q_script_directory/tmux.sh" && _q_start_tmux_capture; }; then
      _q_start_pty_proxy "$2"
    fi
  fi
}

# Succeed if the standard streams are a terminal, or were until powerlevel10k's instant prompt saved them.
_q_has_terminal() { [[ -t ${__p9k_fd_0-0} && -t ${__p9k_fd_1-1} && -t ${__p9k_fd_2-2} ]]; }

# Set _q_terminal_name to the last component of the terminal's path.
_q_read_terminal_name() {
  case $_q_hooks_file in
    hooks.zsh) _q_terminal_name=${TTY##*/} ;;
    hooks.bash) _q_terminal_name='\l' _q_terminal_name=${_q_terminal_name@P} ;;
  esac
}

# Reads Q_TAP. Sets _q_capture_socket and _q_capture_mode.
_q_use_capture_server() {
  _q_capture_socket=$Q_TAP _q_capture_mode=relay
  [[ $Q_TAP != *.tmux.sock ]] || _q_capture_mode=tmux
}

# _q_quote_text TEXT: enclose TEXT in single quotes. Sets quoted_text.
_q_quote_text() {
  local escaped_quote="'\\''"
  quoted_text=\'${1//\'/$escaped_quote}\'
}

# _q_format_marker KIND: the output segmenter defines the kinds. Reads _q_capture_socket. Sets marker, which is empty
# if capture is off.
_q_format_marker() {
  marker=''
  [[ -z $_q_capture_socket || ${Q_CAPTURE-} == off || ${Q_RECORD-} == off ]] ||
    marker=$'\e]7770;'"${_q_capture_socket##*/};$$;$1"$'\a'
}

# Write marker to the terminal, unless it is empty.
_q_write_marker() {
  [[ -z $marker ]] || { builtin printf %s "$marker" >/dev/tty; } 2>/dev/null
}
