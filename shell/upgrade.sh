# shellcheck shell=bash disable=SC2034,SC2154
# Sourced only in a shell that has q 0.2.0 loaded. Its hooks have other names, so they would run beside the current ones.

# Disable 0.2.0's hooks, which prompt commands and other plugins' widgets may still call. They read and set nothing.
_q_precmd() { return; }
_q_preexec() { :; }
_q_enter() { :; }
_q_typing() { :; }

if [[ $_q_shell == bash ]]; then
  [[ -z ${_q_in_ps0-} ]] || PS0=${PS0//"$_q_in_ps0"/} PS2=${PS2//"$_q_in_ps2"/}
  _q_are_keys_bound=${_q_bound-}
fi
unset _q_tap
