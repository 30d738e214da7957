# shellcheck shell=bash disable=SC2034,SC2154
# The hint after a failed command, and learning a model's fix. Any other successful command starts no process.

# _q_suggest_fix STATUS COMMAND, at the prompt, after COMMAND was recorded. Reads Q_SUGGEST and _q_log_kind.
_q_suggest_fix() {
  local proposed_fix proposal_file=$_q_runtime_directory/$$.proposal
  [[ -n $2 && $_q_log_kind == command ]] || return 0
  if (($1 == 0)); then
    [[ -s $proposal_file ]] && builtin read -r -d '' proposed_fix <"$proposal_file" && [[ $2 == "$proposed_fix" ]] || return 0
    _q_run_prompt_hook learn
  elif [[ ${Q_SUGGEST-} != off && -t 1 ]] && (($1 < 130)) && ! _q_contains_command_name "$2"; then
    _q_run_prompt_hook hint "$_q_key_sequence"
  fi
}

# _q_run_prompt_hook ARGUMENT...: the subshell keeps q out of the job table. Sets no variables.
_q_run_prompt_hook() {
  _q_load_deferred_scripts
  ! _q_is_installed || (_q_run_command --prompt-hook "$@") </dev/null 2>/dev/null || :
}
