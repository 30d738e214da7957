# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Sourced at the first prompt, only if the user has a DEBUG trap.

# _q_wrap_debug_trap TRAP_P_OUTPUT: hide q's hooks from a trap that times commands or sets the title.
# Increments _q_trap_count, since the trap may be a plugin's that calls the previous wrapper.
_q_wrap_debug_trap() {
  local words wrapper=_q_run_trap_$((++_q_trap_count))
  eval "words=($1)"
  [[ ${words[2]:--} != - && ${words[2]} != _q_run_trap_* ]] || return 0 # POSIX mode prints - for no trap.
  eval "$wrapper() { case \$BASH_COMMAND in _q_*) ;; *) ${words[2]}"$'\n;; esac; }' 2>/dev/null || return 0
  # bash-preexec or VS Code may have mistaken _q_finish_initialization for the user's first command.
  [[ -z ${__bp_preexec_interactive_mode+x} ]] || __bp_preexec_interactive_mode=on
  [[ -z ${__vsc_in_command_execution+x} ]] || __vsc_in_command_execution=0 __vsc_current_command=''
  # Last, because the trap is active from here on, even inside these functions.
  builtin trap -- "$wrapper"' "$_"' DEBUG
}
