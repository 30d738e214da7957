# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Watches bash's keys for the start of a question, as wake.sh defines it.
#
# readline has no hook for every key, and a `bind -x` command redraws the line. So only the last letter of q's name is
# watched, then the space after the whole name, and then the letters that tell a question from a subcommand.
# readline gives a macro no numeric argument, so Alt-3 before a watched key inserts it only once.

# Watch the last letter of q's name. Reads _q_watched_key and Q_DAEMON.
_q_watch_for_question() {
  [[ -z $_q_are_keys_bound || $_q_watched_key == "${_q_command_name: -1}" || ${Q_DAEMON-} == off ]] ||
    _q_watch_keys "${_q_command_name: -1}"
} 2>/dev/null

# _q_watch_keys KEY...: make each KEY insert itself and then run _q_handle_watched_key, in the current keymap, unless
# the user has rebound it. The keys that were watched are restored. Sets _q_watched_key and _q_restore_arguments.
_q_watch_keys() {
  local keymap=emacs output key binding bindings=() prefix=$_q_sequence_prefix
  ((${#_q_restore_arguments[@]} <= 2)) || bind "${_q_restore_arguments[@]}"
  [[ ! -o vi ]] || keymap=vi-insert
  _q_watched_key=${1-} _q_restore_arguments=(-m "$keymap")
  (($#)) || return 0
  _q_list_insert_bindings "$1"
  for key; do
    for binding in self-insert magic-space; do # self-insert inserts the last key of its sequence
      [[ $output == *$'\n'"\"$key\": $binding"$'\n'* ]] || continue
      bindings+=("\"${prefix}4$key\": $binding" "\"$key\": \"${prefix}4$key${prefix}5~\"")
      _q_restore_arguments+=("\"$key\": $binding")
      break
    done
  done
  bind -m "$keymap" -x "\"${prefix}5~\": _q_handle_watched_key \"\$_\"" "${bindings[@]}"
}

# _q_list_insert_bindings FIRST_KEY: set output as `bind -p` prints it. That takes 3 ms, which is too long for a prompt,
# so the letter of q's name counts as self-insert unless it has a macro or a shell command. Reads keymap.
_q_list_insert_bindings() {
  if [[ $1 == ' ' ]]; then
    _q_collect_output bind -m "$keymap" -p
  else
    _q_collect_output bind -m "$keymap" -s -X # which lists q's own bindings, unless it failed
    [[ -z $output || $'\n'$output == *$'\n'"\"$1\""[:\ ]* ]] || output=$'\n'"\"$1\": self-insert"$'\n'
  fi
}

# Before a keyboard macro is recorded, since it would hold each watched key twice. Sets no variables itself.
_q_stop_watching_keys() { _q_watch_keys; }

# Choose the keys to watch next, and wake the daemon if a question has started. Reads READLINE_LINE and Q_DAEMON.
_q_handle_watched_key() {
  local - line_kind=other
  set +aeu
  [[ $_q_command_name != "$READLINE_LINE"?* ]] || return 0 # the name has this letter twice
  if ((_q_is_running || _q_is_continuation)) || [[ $Q_DAEMON == off ]]; then
    _q_watch_keys
  elif [[ $READLINE_LINE == "$_q_command_name" ]]; then
    _q_watch_keys ' '
  elif [[ $READLINE_LINE == "$_q_command_name " ]]; then
    _q_load_deferred_scripts
    _q_watch_keys ' ' a b c d e f g h i j k l m n o p q r s t u v w x y z
  else
    [[ $READLINE_LINE != "$_q_command_name "* ]] || { _q_load_deferred_scripts && _q_classify_line "$READLINE_LINE"; }
    # With more input pending, the line may be pasted or typed ahead, and then its command follows at once.
    [[ $line_kind != question ]] || ! builtin read -t 0 || line_kind=incomplete
    [[ $line_kind == incomplete && ${#READLINE_LINE} -lt 40 ]] || _q_watch_keys
    # In a subshell, `&` changes neither $! nor the job table.
    [[ $line_kind != question ]] || : "$(_q_send_wake_request </dev/null >/dev/null 2>&1 &)"
  fi
  return 0
} 2>/dev/null
