# shellcheck shell=bash disable=SC2034,SC2154
# The bash implementation of the functions that restart.sh calls. restart.zsh defines the same functions.

# Note what is gone by the first prompt: the files that bash is reading, outermost last, and the line that each has
# reached. Sets _q_startup_files and _q_startup_lines.
_q_save_startup_state() {
  _q_startup_files=("${BASH_SOURCE[@]:1}") _q_startup_lines=("${BASH_LINENO[@]}")
}

# _q_check_profile line|prompt: fail if a restart would run part of the user's profile twice. Sets _q_no_capture.
_q_check_profile() {
  local index file profile=''
  for ((index = ${#_q_startup_files[@]} - 1; index >= 0; index--)); do
    file=${_q_startup_files[index]}
    case $file in
      */.bash_profile | */.bash_login | */.profile) profile=${profile:-$file} ;;
      */.bashrc | "$_q_script_directory"/* | */q.bash) break ;;
    esac
    if [[ -n $profile ]] && { [[ $1 == prompt ]] || _q_has_commands "$file" "${_q_startup_lines[index]}"; }; then
      _q_no_capture=profile
      return 1
    fi
  done
  _q_check_console_profile "$profile"
}

# Set program, shell_arguments, and the assignments to export. Fails if the shell's command line cannot be rebuilt,
# and sets _q_no_capture. Reads _q_startup_files.
_q_build_restart_command() {
  local first_file=${_q_startup_files[-1]} name
  program=$BASH shell_arguments=("$0")
  _q_no_capture=restart
  [[ -f $first_file ]] && ! shopt -q restricted_shell || return 1 # `--rcfile <(...)` cannot be read twice.
  [[ ${0##*/} == *bash* && (! -f $0 || $0 -ef $BASH) ]] || return 1 # In `bash -i SCRIPT`, $0 is the script.
  # If argv[0] is `-bash`, BASH is the account's login shell, which may be another program or version.
  [[ $0 != -* ]] || _q_select_program "$BASH" "${SHELL-}" bash || return 1
  case $first_file in
    /etc/profile | /etc/bash.bashrc | /etc/bashrc | /etc/bash/bashrc) ;;
    *) _q_add_startup_file_option || return 1 ;;
  esac
  [[ -o emacs || -o vi ]] || shell_arguments+=(--noediting)
  ! shopt -q login_shell || [[ $0 == -* ]] || shell_arguments+=(-l)
  for name in vi noclobber noglob notify pipefail physical; do
    [[ ! -o $name ]] || shell_arguments+=(-o "$name")
  done
  for name in autocd dotglob extglob failglob globstar nocaseglob nullglob; do
    ! shopt -q "$name" || shell_arguments+=(-O "$name")
  done
  _q_no_capture=''
}

# _q_select_program CANDIDATE...: set program to the first that is this version of bash.
_q_select_program() {
  for program; do
    [[ ${program##*/} != *bash* || $(command "$program" --version 2>/dev/null) != *"$BASH_VERSION"* ]] || return 0
  done
  return 1
}

# Make the new shell read first_file first. kitty and Ghostty start `bash --posix` with ENV naming their script, which
# unsets the variables that activate it. Appends to shell_arguments and assignments.
_q_add_startup_file_option() {
  local contents
  if [[ -n ${kitty_bash_inject-} ]]; then
    assignments=("KITTY_BASH_INJECT=$kitty_bash_inject" "KITTY_SHELL_INTEGRATION=${ksi_val-}")
    [[ ${HISTFILE@a} == *x* ]] || assignments+=(KITTY_BASH_UNEXPORT_HISTFILE=1 "HISTFILE=$HISTFILE")
  elif [[ -n ${__ghostty_bash_flags-} ]]; then
    assignments=("GHOSTTY_BASH_INJECT=$__ghostty_bash_flags" ${ENV:+"GHOSTTY_BASH_ENV=$ENV"})
    [[ ${HISTFILE@a} == *x* ]] || assignments+=(GHOSTTY_BASH_UNEXPORT_HISTFILE=1 "HISTFILE=$HISTFILE")
  elif [[ ! -o posix ]]; then
    case ${first_file##*/} in
      .bashrc | .bash_profile | .bash_login | .profile) [[ ! ${first_file%/*}/ -ef ~ ]] || return 0 ;;
    esac
    builtin mapfile -d '' contents <"$first_file"
    if [[ ${contents[0]} != *'+o posix'* ]] && ! shopt -q login_shell; then
      shell_arguments+=(--rcfile "$first_file")
      return 0
    fi
    [[ ${contents[0]} != *unset*_INJECT* ]] || return 1 # An unknown terminal's script, which might not read ~/.bashrc again.
  fi
  _q_is_writable ENV HISTFILE || return 1
  shell_arguments+=(--posix) assignments+=("ENV=$first_file")
}

# Call _q_save_export for each exported variable. The list goes through a file, which is faster than a subshell.
_q_save_exports() {
  local _q_name _q_names
  builtin compgen -e >|"$_q_runtime_directory/$$.out" && builtin mapfile -t _q_names <"$_q_runtime_directory/$$.out"
  : >|"$_q_runtime_directory/$$.out"
  for _q_name in "${_q_names[@]}"; do _q_save_export "$_q_name" "${!_q_name}"; done
} 2>/dev/null
