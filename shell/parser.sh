# shellcheck shell=bash disable=SC2034,SC2154
# Finds the unquoted question in a line. docs/shell.md has the rule, and tokenizer.sh the shared variables.

# _q_scan_commands quote|count: scan text up to the first question. Sets question_start, if there is one; call_count;
# pipeline_count; earlier_commands, the command names of earlier pipelines; and has_here_document.
_q_scan_commands() {
  local is_command_start=1 depth=0 is_new_pipeline=1 commands='' step_budget is_quoted last_name_offset
  _q_find_last_name
  _q_start_scanner
  while [[ -n $window && -z $question_start ]]; do
    step_budget=1000000000
    case $window in
      [$' \t']*) _q_skip_blanks ;;
      [\<\>][!\(]* | [0-9][\<\>][!\(]* | '&>'*)
        _q_read_redirection
        [[ $word != *'<<' && $word != *'<<-' || $word == *'<<<' ]] || has_here_document=1
        _q_read_word || return 0
        ;;
      [\|\&\;\)$'\n']*) _q_read_separator "$1" || return 0 ;;
      \#*) _q_skip_comment ;;
      *)
        if ((is_command_start)); then _q_read_command_name; else _q_skip_arguments; fi || return 0
        ;;
    esac
  done
}

# Set last_name_offset to the offset of the last word in text that is q's name. The slices overlap.
_q_find_last_name() {
  local padded_text=" $text " slice
  last_name_offset=${#padded_text}
  while ((last_name_offset > 0)); do
    last_name_offset=$((last_name_offset > 200 ? last_name_offset - 200 : 0))
    slice=${padded_text:$last_name_offset:$((202 + ${#_q_command_name}))}
    [[ $slice == *[[:space:]\|\;\&]"$_q_command_name"[[:space:]\|\;\&\<\>]* ]] || continue
    slice=${slice%[[:space:]\|\;\&]"$_q_command_name"[[:space:]\|\;\&\<\>]*}
    last_name_offset=$((last_name_offset + ${#slice}))
    return
  done
}

# _q_read_separator quote|count. Fails if the rest of the line needs no scan. Sets is_command_start, is_new_pipeline and
# earlier_commands.
_q_read_separator() {
  [[ $window != $'\n'* || -z $has_here_document ]] || return 1
  # After q's last occurrence, all that matters is whether a second pipeline follows.
  ((offset <= last_name_offset)) || [[ $1 == count && $pipeline_count == 1 ]] || return 1
  case $window in
    '|&'*) _q_skip_bytes 1 ;;
    '|'[!\|]*) ;;
    *) ((is_command_start || depth)) || is_new_pipeline=1 earlier_commands=$commands ;;
  esac
  is_command_start=1
  _q_skip_bytes 1
}

# Skip a comment, or only the # if it starts none. Reads masked_text. Sets offset and window.
_q_skip_comment() {
  if [[ $offset == 0 || ${masked_text:$((offset - 1)):1} == [[:space:]\;\&\|] ]] && _q_has_comments; then
    _q_skip_until $'\n'
  else
    _q_skip_bytes 1
  fi
}

# Skip to the next operator. Fails at a syntax error. Sets offset and window.
_q_skip_arguments() {
  local start_offset=$offset
  _q_skip_syntax arguments && ((offset > start_offset))
}

# Read the word at the start of a command. In a compound command, q is part of a script and has no unquoted question.
# Fails at a syntax error. Sets is_command_start, depth, commands and the counts.
_q_read_command_name() {
  _q_read_word || return 1
  pipeline_count=$((pipeline_count + is_new_pipeline)) is_new_pipeline=0
  case $word in
    if | while | until | \{) depth=$((depth + 1)) ;;
    for | select | case) depth=$((depth + 1)) is_command_start=0 ;;
    fi | done | 'esac' | \}) depth=$((depth - (depth > 0))) is_command_start=0 ;;
    '[[') _q_skip_until ']]' && is_command_start=0 ;;
    then | else | elif | do | time | \! | command | noglob | nocorrect | env | [[:alpha:]_]*=* | *\(\)) ;;
    function) _q_skip_blanks && _q_read_word ;;
    *)
      [[ $window != ' ()'* ]] || return 0
      is_command_start=0
      ((${#commands} > 200)) || commands+="$word "
      [[ $word == "$_q_command_name" ]] || return 0
      call_count=$((call_count + 1))
      # A compound command runs other commands too, so it never counts as a single pipeline.
      if ((depth)); then pipeline_count=$((pipeline_count + 1)); else _q_find_question; fi
      ;;
  esac
}

# Read q's arguments. Sets question_start unless they are ordinary shell; and subcommand.
_q_find_question() {
  local first_offset='' token_offset argument_count=0 first_word='' is_mistyped='' has_redirection=''
  local had_here_document=$has_here_document
  local previous_word=$_q_command_name parser_state=options # then ask, --, quoted, command or shell
  subcommand='' step_budget=140
  while _q_skip_blanks; token_offset=$offset; [[ $parser_state != shell ]]; do
    case $window in
      '' | \\ | [\|\;$'\n']* | \& | \&[!\>]*)
        _q_is_complete_call && return 0
        break
        ;;
      '# '*)
        [[ $previous_word != "$_q_command_name" ]] && _q_has_comments && _q_is_complete_call && return 0
        break
        ;;
    esac
    if _q_read_redirection; then
      _q_accept_redirection "$word"
    elif [[ $window == -* && $parser_state != -- ]]; then
      _q_accept_option
    else
      _q_accept_argument
    fi || break
    previous_word=$word
  done
  [[ $parser_state == shell ]] || question_start=${first_offset:-$token_offset} has_here_document=$had_here_document
}

# At an operator or the end of the line, succeed if the arguments so far are ordinary shell. Reads the variables of
# _q_find_question, and ends_in_question_mark.
_q_is_complete_call() {
  [[ -z $first_word || -n $subcommand ]] || return 1
  case $window in
    $'\n'*) # A paste can start on the line below.
      [[ " $_q_command_name ask explain -- " != *" $previous_word "* || $offset -ge $text_end ]]
      ;;
    '' | \\) [[ -z $ends_in_question_mark || -z $has_redirection ]] ;;
    *)
      [[ -z $ends_in_question_mark || $offset -le $last_name_offset || $window == \#* ]] || return 1
      [[ $previous_word == explain && $window == '|'[!\|]* ]] || return 0
      # In `q explain | sh`, the pipe may be the subject.
      local pipe_offset=$offset
      _q_skip_filter && _q_seek_offset "$pipe_offset"
      ;;
  esac
}

# _q_accept_redirection OPERATOR: read its target. Fails if it belongs to a question. Sets first_offset and
# has_redirection.
_q_accept_redirection() {
  local file=''
  [[ $1 != *'<<' && $1 != *'<<-' || $1 == *'<<<' ]] || has_here_document=1
  _q_read_word || return 1
  _q_resolve_file
  # Only these may precede a question.
  [[ $file == /dev/null || $1 == '<' && -e $file && -z $ends_in_question_mark ]] && return 0
  first_offset=${first_offset:-$token_offset} has_redirection=1
  [[ $parser_state == command ]] || parser_state=quoted
  # `q explain > notes.md` and `q config nginx > nginx.conf` may be questions, so they must not destroy the file.
  [[ $1 != *\>* || ! -f $file || -z $is_mistyped && $previous_word != explain ]]
}

# Read an option and its value. Fails if the word belongs to a question. Reads subcommand and _q_value_options.
# Sets parser_state.
_q_accept_option() {
  local option=${window%%[=$' \t\n'\;\&\|\<\>]*} prefix="|${subcommand:-ask} " letters
  if [[ $option == -[!-]?* ]]; then # In a cluster, the first letter that takes a value ends the options.
    letters=${option:1:8}
    while [[ $letters == [[:alpha:]]?* && $_q_value_options != *"$prefix-${letters:0:1}|"* ]]; do
      letters=${letters:1}
    done
    option=-${letters:0:1}
  fi
  _q_read_word || return 1
  if [[ $word != -- && $_q_value_options != *"$prefix$option|"* ]]; then
    step_budget=$((step_budget - 2))
    _q_is_plain_text "$word"
  elif [[ $subcommand == *' '* ]]; then
    parser_state=shell
  elif [[ $word == -- ]]; then
    [[ $parser_state != options && $parser_state != ask ]] || parser_state=--
  elif [[ $word == "$option" || $word == -[!-]* && ${#letters} == 1 ]]; then
    _q_skip_blanks
    [[ -n $window && $window != [\|\;\&\<\>$'\n']* || $window == '<('* ]] || return 0
    _q_read_word || return 1
    step_budget=$((step_budget + 8)) # The number of such options is unlimited.
    [[ $option != -f && $option != --file ]] || _q_accept_file_names
  fi
}

# After the value of -f, in word: escape its glob, and skip further file names. Expanded by bash, `-f *` would be one
# file and then words of the question, so q expands it, as it does for zsh. Sets quoted_line and copied_length.
_q_accept_file_names() {
  if [[ $_q_shell == bash && $word == *[\*\?\[]* && $word != *[\\\'\"\$\`\(]* ]]; then
    quoted_line+=${text:$copied_length:$((offset - ${#word} - copied_length))}
    word=${word//\*/\\*} word=${word//\?/\\?} word=${word//\[/\\[}
    quoted_line+=$word copied_length=$offset
  fi
  local name
  while _q_skip_blanks; name=${window%%[$' \t\n']*}; [[ $name == *[./]* && -f $name ]] && _q_is_plain_text "$name"; do
    _q_skip_bytes ${#name}
  done
}

# Read a word that is not an option. Fails if it belongs to an unquoted question. Sets first_offset, parser_state,
# argument_count, first_word and subcommand.
_q_accept_argument() {
  if [[ $parser_state == options && $window == ask[$' \t\n']* ]]; then
    parser_state=ask
    _q_read_word
    return
  fi
  first_offset=${first_offset:-$token_offset}
  if [[ $parser_state != command ]]; then
    if [[ $window == [\'\"]* || $window == \$\'* ]]; then
      parser_state=quoted
      _q_read_word && [[ -n $is_quoted ]]
      return
    fi
    [[ $parser_state == options && ${window%%[$' \t\n'\;\&\|\<\>]*} != *[![:lower:]]* ]] && _q_read_word || return 1
    parser_state=command first_word=$word
    [[ $_q_commands == *"|$word"[:\ ]* ]] && subcommand=$word && return 0
    # Any other word starts a question, unless a verb follows, as in `q tols list`.
    _q_skip_blanks
    [[ $_q_commands == *" ${window%%[![:alpha:]]*}:"* && $window == [[:alpha:]]* ]]
    return
  fi
  # An apostrophe after a letter is English, not a quote.
  [[ ${window%%[$' \t\n'\"=]*} != *[[:alpha:]]\'[[:alpha:]]* || $window == \'* ]] && _q_read_word || return 1
  argument_count=$((argument_count + 1))
  _q_match_subcommand
}

# Succeed if word continues a subcommand, even a mistyped one. Reads first_word, argument_count and _q_commands.
# Sets subcommand and is_mistyped.
_q_match_subcommand() {
  if ((argument_count == 1)) && [[ $word != *[![:alnum:]-]* && ${#word} -lt 20 ]]; then
    local name="$first_word $word"
    if [[ $_q_commands == *"|$name:"* ]]; then
      subcommand=$name
      return 0
    fi
    # Any word after the name of a command group is a usage error, not a question.
    if [[ $_q_commands == *"|$first_word "* && $name != 'help me' ]] || _q_is_typo "$name" 0; then
      subcommand=$name is_mistyped=1
      return 0
    fi
  fi
  if [[ $subcommand == *' '* && -z $is_mistyped ]]; then
    [[ $_q_commands == *"|$subcommand:"[$((argument_count - 1))-9]* ]]
  elif [[ -z $is_quoted ]] && ! _q_is_plain_text "$word"; then
    return 1
  elif [[ -n $is_mistyped ]]; then
    _q_is_typo "$subcommand" $((argument_count - 1))
  else
    [[ $_q_commands == *"|$subcommand:"[$argument_count-9]* ]]
  fi
}

# _q_is_typo 'GROUP VERB' COUNT: succeed if one edit gives a command that takes COUNT arguments. Reads _q_commands.
_q_is_typo() {
  [[ ${#1} -gt 7 && ($_q_commands == *" ${1#* }:"* || $_q_commands == *"|${1% *} "*) ]] || return 1
  local index before after
  for ((index = 0; index <= ${#1}; index++)); do
    before="|${1:0:$index}" after="${1:$index}:"
    case $_q_commands in
      *"$before"?"$after"[$2-9]* | *"$before"?"${after:1}"[$2-9]* | *"$before${after:1}"[$2-9]*) return 0 ;;
      *"$before${after:1:1}${after:0:1}${after:2}"[$2-9]*) return 0 ;;
    esac
  done
  return 1
}
