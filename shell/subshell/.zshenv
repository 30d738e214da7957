# shellcheck shell=bash disable=SC2154 source=/dev/null
# `q shell zsh` points ZDOTDIR here. This restores it, so that zsh reads the user's own files next.
if [[ -n $Q_SUBSHELL_ZDOTDIR ]]; then ZDOTDIR=$Q_SUBSHELL_ZDOTDIR; else unset ZDOTDIR; fi
eval "$Q_SUBSHELL_LINE"
unset Q_SUBSHELL_LINE Q_SUBSHELL_ZDOTDIR
[[ ! -r ${ZDOTDIR:-$HOME}/.zshenv ]] || source "${ZDOTDIR:-$HOME}/.zshenv"
