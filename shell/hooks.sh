# shellcheck shell=bash disable=SC2034,SC2154
# What the hooks of zsh and bash share.

# _q_quote_line PREVIOUS_LINES: quote the question in a line that continues PREVIOUS_LINES.
# Reads and sets line; sets _q_notice.
_q_quote_line() {
  [[ ${Q_PROSE-} != off ]] && _q_contains_command_name "$1$line" || return 0
  _q_load_deferred_scripts
  _q_run_parser quote "$1" "$line"
}

# _q_new_file PATH: print PATH unless it exists. An empty result makes the redirection fail. The name appears in the
# user's history, so it is short and must not change.
_q_new_file() {
  if [[ -e $1 || -L $1 ]]; then
    builtin printf '%s\n' "$_q_command_name: $1 exists now, so it is unchanged. To write to it, use its bare name." >&2
  else
    builtin printf %s "$1"
  fi
}

# _q_is_question_only LINE: succeed if LINE is a single pipeline that calls q. Sets no variables.
_q_is_question_only() {
  _q_contains_command_name "$1" || return 1
  _q_load_deferred_scripts
  _q_run_parser count '' "$1"
}

# _q_contains_command_name LINE: the fast check that spares most lines the parser. Reads _q_command_name.
_q_contains_command_name() {
  [[ " $1 " == *[[:space:]\|\;\&]"$_q_command_name"[[:space:]\|\;\&\<\>]* ]]
}
