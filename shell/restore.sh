# shellcheck shell=bash disable=SC2154,SC2296 # zsh-specific expansions
# Sourced only in the shell that the pty proxy starts. _q_save_export, in restart.sh, exported the variables read here.

# _q_restore_exports line|prompt: at the stage where the previous shell stopped, give each variable the value that it
# had there, so that `PATH=$PATH:...` takes effect once. Reads and unsets Q_RESTARTED and the Q_RESTART_ variables.
_q_restore_exports() {
  local _q_copies _q_copy _q_name _q_is_own_restart=''
  [[ ${Q_RESTARTED%:*} != "$PPID" && ${Q_RESTARTED%:*} != "$$" ]] || _q_is_own_restart=1
  [[ -z $_q_is_own_restart || $Q_RESTARTED == *:"$1" ]] || return 0
  # shellcheck disable=SC2206
  if [[ $_q_shell == zsh ]]; then _q_copies=(${(k)parameters[(I)Q_RESTART_*]}); else _q_copies=("${!Q_RESTART_@}"); fi
  [[ -z $_q_is_own_restart ]] || for _q_copy in "${_q_copies[@]}"; do
    _q_name=${_q_copy#Q_RESTART_}
    builtin eval "[[ \${$_q_name-\$$_q_copy} == \"\$$_q_copy\" ]] || ! _q_is_writable $_q_name || $_q_name=\$$_q_copy"
  done
  unset Q_RESTARTED "${_q_copies[@]}"
}
