# shellcheck shell=bash disable=SC2034,SC2154,SC2296,SC2298,SC2206,SC2299 # zsh-specific parameters and expansions
# The zsh implementation of the functions that restart.sh calls. restart.bash defines the same functions.

# Note what is gone by the first prompt: the file that zsh is reading, and a terminal's integration that waits for that
# prompt. Sets _q_startup_files and _q_injected_variables.
_q_save_startup_state() {
  local integration_file=${functions_source[_ksi_deferred_init]:-${functions_source[_ghostty_deferred_init]}}
  _q_startup_files=("${funcsourcetrace[-1]%:*}" "$integration_file")
  [[ -z ${KITTY_SHELL_INTEGRATION-} ]] || _q_injected_variables=("KITTY_SHELL_INTEGRATION=$KITTY_SHELL_INTEGRATION")
}

# _q_check_profile line|prompt: fail if a restart would run the user's profile twice. Sets _q_no_capture.
_q_check_profile() {
  local directory=${ZDOTDIR:-$HOME}
  [[ -o login ]] || return 0
  if [[ $1 == line && ${_q_startup_files[1]} == *zshenv ]]; then
    _q_check_console_profile "$directory/.zprofile" && _q_check_console_profile "$directory/.zlogin"
  elif _q_has_commands "$directory/.zprofile" || { [[ $1 == prompt ]] && _q_has_commands "$directory/.zlogin"; }; then
    _q_no_capture=profile
    return 1
  fi
}

# Set program, shell_arguments, and the assignments to export. Fails if the shell's command line cannot be rebuilt,
# and sets _q_no_capture. Reads _q_startup_files and _q_injected_variables.
_q_build_restart_command() {
  [[ -z ${ZSH_SCRIPT-} ]] || { _q_no_capture=restart && return 1; } # `zsh -i SCRIPT`
  program=${ZSH_ARGZERO#-} shell_arguments=("$ZSH_ARGZERO") assignments=("${_q_injected_variables[@]}")
  [[ $ZSH_ARGZERO != -* || ${SHELL:t} != "$program" ]] || program=$SHELL
  # argv[0] can be anything, as after `exec -a`.
  [[ ${program:t} == *zsh* ]] || program=zsh
  [[ ! -o login || $ZSH_ARGZERO == -* ]] || shell_arguments+=(-l)
  [[ -o global_rcs ]] || shell_arguments+=(-d)
  [[ ! -o vi ]] || shell_arguments+=(-o vi)
  [[ -o zle ]] || shell_arguments+=(+Z)
  _q_reset_zdotdir
  # VS Code's .zprofile returns early if this is set.
  [[ -z ${VSCODE_PROFILE_INITIALIZED-} ]] || assignments+=(VSCODE_PROFILE_INITIALIZED= VSCODE_LOGIN_INITIALIZED=)
}

# Make the new shell start in the directory where this one did. A terminal injects its integration by pointing ZDOTDIR
# at its own .zshenv, and passing the user's value in a variable named *_ZDOTDIR. Appends to assignments.
_q_reset_zdotdir() {
  local user_directory=${ZDOTDIR-} start_directory=${ZDOTDIR-} name text
  case ${_q_startup_files[1]:t} in .zshenv | .zprofile | .zshrc) start_directory=${_q_startup_files[1]:h} ;; esac
  [[ ! -r ${_q_startup_files[2]:h}/.zshenv || -z ${_q_startup_files[2]} ]] || start_directory=${_q_startup_files[2]:h}
  # If ~/.zshenv chose ZDOTDIR, it must run again.
  if [[ ${_q_startup_files[1]} != *zshenv && -n $user_directory && ! $user_directory -ef $HOME && -r ~/.zshenv ]] &&
    [[ $(<~/.zshenv) == *ZDOTDIR=*"${user_directory:t}"* ]]; then
    [[ ! $start_directory -ef $user_directory ]] || start_directory=$HOME
    user_directory=$HOME
  fi
  if [[ ! $start_directory -ef ${user_directory:-$HOME} && -n $start_directory && -r $start_directory/.zshenv ]]; then
    text=$(<"$start_directory/.zshenv")
    for name in ${(M)${=text//[^A-Z0-9_]/ }:#[A-Z]*_ZDOTDIR}; do
      [[ -z $user_directory || $name == VSCODE_ZDOTDIR ]] || assignments+=("$name=$user_directory")
    done
  fi
  [[ -z ${ZDOTDIR-} && $start_directory -ef $HOME || -z $start_directory ]] || assignments+=("ZDOTDIR=$start_directory")
}

# Undo powerlevel10k's instant prompt, which the new shell draws again. Its own clean-up function would delete its cache.
# shellcheck disable=SC1083,SC2261
_q_cancel_instant_prompt() {
  exec 0<&"$__p9k_fd_0" 1>&"$__p9k_fd_1" 2>&"$__p9k_fd_2" {__p9k_fd_0}>&- {__p9k_fd_1}>&- {__p9k_fd_2}>&-
  builtin print -rn -- "${terminfo[rc]}${terminfo[ed]}"
  command stty icanon
  command rm -f -- "$__p9k_instant_prompt_output"
}

# Call _q_save_export for each exported variable.
_q_save_exports() {
  local _q_name
  for _q_name in ${(k)parameters[(R)scalar*export*]}; do _q_save_export "$_q_name" "${(P)_q_name}"; done
}
