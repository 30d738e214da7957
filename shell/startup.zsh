# shellcheck shell=bash disable=SC2034,SC2154,SC2206,SC2317 # zsh does not split words
# What zsh does until it has drawn its first prompt. hooks.zsh is loaded right after that.

# Sets precmd_functions and preexec_functions. q is first and last, so that other hooks' output is not captured.
_q_attach_hooks() {
  [[ " ${precmd_functions[*]} " == *' _q_handle_precmd '* ]] || ! _q_require_writable precmd_functions ||
    precmd_functions=(_q_handle_precmd ${precmd_functions[@]})
  [[ " ${preexec_functions[*]} " == *' _q_handle_preexec '* ]] || ! _q_require_writable preexec_functions ||
    preexec_functions=(${preexec_functions[@]} _q_handle_preexec)
}

# Runs before the first prompt. Using zle earlier would select its keymap before the rc file sets EDITOR.
_q_finish_initialization() {
  local exit_status=$?
  emulate -L zsh -o no_aliases +o xtrace
  _q_apply_settings
  _q_attach_hooks
  _q_report_lost_features
  if [[ -n $_q_load_stage || $_q_first_line_state == 'done' || ! -o zle || ! -t 0 ]]; then
    _q_load_and_start_hooks
  elif [[ -z $_q_first_line_state ]]; then
    _q_first_line_state=pending
    ! zle -l zle-line-init || zle -A zle-line-init _q_user_line_init
    zle -N zle-line-init _q_handle_first_line
  fi
  return $exit_status
}

# zle-line-init, which runs after the prompt is drawn and before any key is read. It calls the widget that it replaced.
_q_handle_first_line() {
  local _q_exit_status=$?
  [[ $_q_first_line_state == 'done' ]] || _q_load_and_start_hooks
  builtin zle -l _q_user_line_init || return 0
  _q_set_status "$_q_exit_status" && : # err_exit ignores this form
  builtin zle _q_user_line_init -- "$@"
}

# Sets _q_first_line_state.
_q_load_and_start_hooks() {
  emulate -L zsh -o no_aliases +o xtrace
  trap '' INT # only within this function
  _q_first_line_state='done'
  _q_load_hooks
  _q_start_hooks
}

if [[ -n $_q_log_index ]]; then
  _q_load_hooks
else
  # hooks.zsh replaces these two. The second runs if a plugin has replaced _q_handle_first_line.
  _q_handle_precmd() { :; }
  _q_handle_preexec() { _q_load_and_start_hooks && _q_handle_preexec "$@"; }
fi
_q_attach_hooks
# Unlike a precmd hook, this survives `precmd_functions=(...)`, and runs after plugins that initialize in theirs.
sched +0 _q_finish_initialization
