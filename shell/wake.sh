# shellcheck shell=bash disable=SC2034,SC2154
# Waking the daemon once the user has started to type a question, so that it connects before Enter.

# _q_classify_line LINE, for a line that starts with q's name and a space. Reads _q_commands. Sets line_kind to
# question, other, or incomplete if its first word after any options could still become a subcommand.
_q_classify_line() {
  local text=${1#* }
  while [[ $text == ' '* || $text == -*' '* ]]; do text=${text#* }; done
  line_kind=question
  case $text in
    'ask '* | 'explain '*) ;;
    *' '*) [[ $_q_commands != *"|${text%% *}"[:\ ]* ]] || line_kind=other ;;
    *) [[ $text != -* && $_q_commands != *"|$text"* ]] || line_kind=incomplete ;;
  esac
  [[ $1 != *' --dry-run'* && $1 != *' --offline'* ]] || line_kind=other
}

# The daemon is sent none of the text. Sets no variables.
_q_send_wake_request() { ! _q_is_installed || _q_run_program daemon --wake; }
