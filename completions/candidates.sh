# shellcheck shell=bash disable=SC2034,SC2154
# Computes the completion candidates for q's command line, in zsh and bash, without starting Python.

# _q_find_candidates CURRENT_WORD PREVIOUS_WORD...: sets candidates, each `word` or `word:summary`.
# Fails if the shell should complete file names, as inside a question.
_q_find_candidates() {
  local current_word=$1 command='' argument_index=0 pending_option='' word
  shift
  for word; do
    if [[ $word == '=' ]]; then # bash splits --format=json into three words
      continue
    elif [[ $word == ':' ]]; then # and also qwen3:8b
      pending_option=:
    elif [[ -n $pending_option ]]; then
      pending_option=''
    elif ((argument_index)) && [[ -z $command || $command == ask ]] || [[ $word == -- ]]; then
      return 1
    elif [[ $word == -?* ]]; then
      ! _q_get_candidates "$word" || pending_option=$word
    elif ((argument_index == 0)) && _q_get_candidates "${command:+$command }$word -"; then
      command=${command:+$command }$word
    else
      argument_index=$((argument_index + 1))
    fi
  done

  if [[ -n $pending_option ]]; then
    _q_get_candidates "$pending_option"
  elif [[ $current_word == -* ]] && { ((argument_index == 0)) || [[ -n $command && $command != ask ]]; }; then
    _q_get_candidates "$command -"
  else
    _q_get_candidates "$command $argument_index" || return 1
  fi
  case ${candidates[*]-} in
    @files) return 1 ;;
    @*) "_q_list_${candidates[*]#@}" ;;
  esac
  return 0
}

# Sets candidates to the lines of stdin.
_q_read_candidates() {
  local line
  candidates=()
  while IFS= read -r line; do candidates+=("$line"); done
}

# Sets candidates to the role names. Reads XDG_CONFIG_HOME.
_q_list_roles() {
  _q_read_candidates < <(command ls "${XDG_CONFIG_HOME:-$HOME/.config}/q/roles" 2>/dev/null |
    command sed -n 's/\.md$//p')
}

# Sets candidates to the matching session ids; grep filters thousands faster than the shell.
# Reads current_word and XDG_STATE_HOME.
_q_list_sessions() {
  _q_read_candidates < <(command grep -F -e "$current_word" \
    "${XDG_STATE_HOME:-$HOME/.local/state}/q/session-ids" 2>/dev/null)
}

# Sets candidates to the tool names. Reads XDG_CONFIG_HOME.
# When JSON is split at its quotes, every second record is a string. A tool's name is at object depth 2.
_q_list_tools() {
  _q_read_candidates < <(command sed 's/\\.//g' "${XDG_CONFIG_HOME:-$HOME/.config}/q/config.json" 2>/dev/null |
    command awk -v RS='"' '
      NR % 2 { is_name = depth == 2 && text == "name" && /^[ \t\r\n]*:[ \t\r\n]*$/
               depth += gsub(/[{]/, "") - gsub(/[}]/, ""); next }
      { text = $0; if (is_name && /^[a-z0-9_]+$/) print }')
}

# Sets candidates to the MCP servers' names, which are the keys of mcpServers. Reads XDG_CONFIG_HOME.
_q_list_mcp_servers() {
  _q_read_candidates < <(command sed 's/\\.//g' "${XDG_CONFIG_HOME:-$HOME/.config}/q/config.json" 2>/dev/null |
    command awk -v RS='"' '
      NR % 2 { is_key = /^[ \t\r\n]*:/
               if (is_key && depth == 1) section = text
               if (is_key && depth == 2 && section == "mcpServers" && text ~ /^[A-Za-z0-9_-]+$/) print text
               depth += gsub(/[{]/, "") - gsub(/[}]/, ""); next }
      { text = $0 }')
}
