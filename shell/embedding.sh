# shellcheck shell=bash disable=SC2034,SC2154 source=/dev/null
# Recognizing a shell that another program started for its own use.

# Set _q_no_capture to "embedded" if a program reads this shell's prompt or tracks its process, as Midnight Commander
# and coding agents do, or to "editor" in an editor's terminal. Reads _q_terminal_name.
_q_detect_embedding() {
  [[ ${Q_CAPTURE-} != on ]] || return 0
  if [[ ${TERM-} == dumb || -n ${MC_SID-}${AI_AGENT-}${CLAUDECODE-}${CODEX_CI-}${CODEX_SANDBOX-} ]] ||
    [[ -n ${CURSOR_AGENT-}${GEMINI_CLI-}${VSCODE_PREVENT_SHELL_HISTORY-} ]]; then
    _q_no_capture=embedded
  elif [[ -n ${VIM_TERMINAL-}${NVIM-}${INSIDE_EMACS-} || ${TERMINAL_EMULATOR-} == JetBrains* ]]; then
    _q_no_capture=editor
  elif [[ -n ${Q_TTY-} && -t 0 && ${Q_TTY##*/} != "$_q_terminal_name" ]] && _q_is_parent_in_foreground; then
    _q_no_capture=embedded
  fi
  # A tmux server keeps the variables of the shell that started it.
  [[ -z $_q_no_capture || -z ${TMUX-} ]] || ! builtin source "$_q_script_directory/tmux.sh" || ! _q_is_tmux_pane ||
    _q_no_capture=''
}

# Succeed if the parent process is a command that runs in the terminal Q_TTY, and does not merely forward a terminal.
_q_is_parent_in_foreground() {
  local parent_state
  parent_state=$(command ps -o tty= -o stat= -o comm= -p "$PPID" 2>/dev/null)
  [[ " $parent_state" == *" ${Q_TTY#/dev/} "*+* ]] || return 1
  case ${parent_state##*[ /]} in
    script | asciinema | sudo | su | doas | hatch | pipenv | poetry | pixi | screen | zellij) return 1 ;;
    alacritty | foot | ghostty | kitty | konsole | st | *rxvt | wezterm* | xterm) return 1 ;;
  esac
}
