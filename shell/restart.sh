# shellcheck shell=bash disable=SC2034,SC2154 source=/dev/null
# Replacing a starting shell with the pty proxy, which runs the same shell again on a new pty.
#
# As under `exec zsh`, the new shell inherits what this one exported, and reads its start-up files from the beginning.
# `q setup` therefore puts q's line first in the first of the user's files. restart.zsh and restart.bash rebuild the
# shell's command line, and the variables by which a terminal injects its own integration.

# _q_start_pty_proxy line|prompt: the argument is the stage of start-up. On failure, sets _q_no_capture.
_q_start_pty_proxy() {
  local script=$_q_package_directory/shell_integration/capture/__main__.py program shell_arguments=() assignments=()
  _q_check_profile "$1" && _q_build_restart_command || return 0
  _q_no_capture=$({
    exec "$_q_python_path" -I -S "$script" probe "$_q_runtime_directory" $$ "$PPID" "$program"
  } <&"${__p9k_fd_0-0}" 2>/dev/null)
  if [[ $_q_no_capture == ready ]]; then
    [[ -z ${__p9k_fd_0-} ]] || _q_cancel_instant_prompt
    _q_save_exports
    export Q_RESTARTED=$$:$1 "${assignments[@]}"
    builtin trap '' INT QUIT # While Python starts, Ctrl-C would close the terminal.
    exec "$_q_runtime_directory/q-relay" -I -S "$_q_runtime_directory/$$.main" relay "$_q_runtime_directory" \
      "${LC_CTYPE+=$LC_CTYPE}" "$program" "${shell_arguments[@]}"
  fi
  _q_no_capture=${_q_no_capture:-python}
}

# _q_save_export NAME VALUE: export a copy for _q_restore_exports, unless VALUE describes this process or its terminal.
_q_save_export() {
  case $1 in _ | SHLVL | PWD | OLDPWD | LINES | COLUMNS | ENV | *ZDOTDIR | Q_* | *[![:alnum:]_]*) return ;; esac
  # The length limit keeps the copies from exceeding ARG_MAX.
  [[ $2 == "$$" || $2 == */dev/*"$_q_terminal_name"* || ${#2} -gt 16384 ]] || export "Q_RESTART_$1=$2"
}

# _q_has_commands FILE [LINE_COUNT]: succeed if running FILE, or its first LINE_COUNT lines, could have an effect. The
# last of those lines may source a file. Debian's ~/.profile has only conditions before it sources ~/.bashrc.
_q_has_commands() {
  local first_word rest text line_number=0
  [[ -r $1 ]] || return 1
  while builtin read -r first_word rest || [[ -n $first_word ]]; do
    text="$first_word $rest"
    ((++line_number))
    [[ $text == ' ' || $text == \#* || $text == 'then ' ]] && continue
    [[ $text != *\$\(* && $text != *\`* ]] || return 0
    text=${text#if }
    while [[ $text == \[*\]* ]]; do
      text=${text#*\]} text=${text#\]} text=${text#"${text%%[!\ \;\&\|]*}"} text=${text#then} text=${text# }
    done
    if [[ $line_number == "${2-}" ]]; then
      [[ $text != '. '* && $text != 'source '* && $text != 'eval '* ]]
      return
    fi
    [[ -z $text ]] || return 0
  done <"$1"
  return 1
}

# _q_check_console_profile FILE: fail if FILE, which has not run yet, may test for a virtual console, as one that runs
# startx does. Under the proxy, `tty` would name a pty. Sets _q_no_capture.
_q_check_console_profile() {
  [[ $TERM == linux && -r $1 ]] || return 0
  case $(<"$1") in *tty* | *TTY* | *XDG_VTNR* | *startx*) _q_no_capture=console && return 1 ;; esac
}

builtin source "$_q_script_directory/restart.$_q_shell"
