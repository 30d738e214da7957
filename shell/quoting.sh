# shellcheck shell=bash disable=SC2034,SC2154
# Rewrites an unquoted question as a wholly quoted one. That is ordinary shell, so a recalled line is not rewritten.

# _q_parse_line quote|count PREVIOUS_LINES LINE. With quote, sets line and _q_notice. With count, succeeds if the lines
# are a single pipeline that calls q.
_q_parse_line() {
  local text=$2$3 previous_length=${#2} masked_text offset window word quoted_line='' copied_length=0
  local question_start='' subcommand='' call_count=0 pipeline_count=0 earlier_commands='' has_here_document=''
  local text_end ends_in_question_mark=''
  _q_set_text_end ${#text}
  [[ ${text:$((text_end - 1)):1} != \? || ${text:$((text_end - 2)):1} == \$ ]] || ends_in_question_mark=1
  _q_scan_commands "$1"
  if [[ $1 == quote ]]; then _q_rewrite_line; else ((call_count && pipeline_count == 1)); fi
}

# Quote the scanned line's question. Reads question_start. Sets line and _q_notice.
_q_rewrite_line() {
  # The shell has already read the previous lines.
  ((copied_length > previous_length)) || quoted_line=${text:0:$previous_length} copied_length=$previous_length
  if [[ -n $question_start ]]; then
    ((question_start >= copied_length)) || question_start=$copied_length
    _q_quote_question
  fi
  quoted_line+=${text:$copied_length}
  line=${quoted_line:$previous_length}
}

# Append the text up to the question's end to quoted_line. Reads question_start. Sets copied_length and _q_notice.
_q_quote_question() {
  local question tail_start='' step_budget=120 is_quoted
  if [[ -n $has_here_document ]]; then # The lines below are its body.
    _q_seek_offset "$question_start"
    _q_skip_until $'\n'
    ((offset >= text_end)) || text_end=$offset
  fi
  ((text_end > question_start)) || return 0
  question=${text:$question_start:$((text_end - question_start))}
  [[ $question == *'  '* ]] || ! _q_is_plain_text "$question" || return 0

  if [[ $question == *[\|\<\>]* ]]; then
    [[ $question == *\? || $question == *$'\n'* || $question == [Ee]xplain[$' \t'\|:]* ]] ||
      _q_find_tail
    _q_set_notice
  fi
  if [[ -n $tail_start ]]; then
    _q_set_text_end "$tail_start"
    question=${text:$question_start:$((text_end - question_start))}
  fi
  quoted_line+=${text:$copied_length:$((question_start - copied_length))}
  [[ $quoted_line == *[$' \t\n'] ]] || quoted_line+=' '
  _q_append_question
  copied_length=$text_end
  [[ -z $tail_start ]] || _q_guard_new_files
}

# Append the tail to quoted_line, with each file that it creates passed through _q_new_file. The rewritten line enters
# history, and must not write to that file once it exists. Reads tail_start. Sets copied_length.
_q_guard_new_files() {
  local program='' is_file word_start
  _q_set_text_end ${#text}
  _q_seek_offset "$tail_start"
  step_budget=1000
  while _q_skip_blanks; ((offset < text_end)); do
    if [[ $window == \|* ]]; then
      _q_skip_bytes 1
      program=''
      continue
    fi
    is_file=''
    [[ $window != \>* ]] || { _q_read_redirection && is_file=1; }
    word_start=$offset
    _q_read_word || return 0
    [[ $program != tee || $word == -* ]] || is_file=1
    program=${program:-$word}
    [[ -n $is_file ]] || continue
    quoted_line+="${text:$copied_length:$((word_start - copied_length))}\"\$(_q_new_file $word)\""
    copied_length=$offset
  done
}

# Append question to quoted_line as one argument. q recognizes subcommands and trailing options by words, so if there
# may be any, the first and last six words become separate arguments. q joins its arguments with spaces.
_q_append_question() {
  local last_words=() beginning=${question:0:100} ending=$question index
  ((${#ending} <= 100)) || ending=${ending: -100}
  if [[ -n $subcommand && $subcommand != explain || " ${ending##* }" == ' --'* || ${beginning#* } == -* ]] ||
    [[ $ending == *' --dry-run -'* || $ending == *' --offline -'* || $ending == *' --no-context -'* ]]; then
    for index in 1 2 3 4 5 6; do
      [[ $beginning == [!\ ]*\ * ]] || break
      word=${beginning%% *} beginning=${beginning#* }
      _q_append_argument "$word"
      quoted_line+=' ' question=${question:$((${#word} + 1))}
    done
    ((${#ending} <= ${#question})) || ending=$question
    for index in 1 2 3 4 5 6; do
      [[ $ending == ?*\ * && $ending != *' ' ]] || break
      word=${ending##* } ending=${ending% *}
      last_words=("$word" "${last_words[@]}") question=${question:0:$((${#question} - ${#word} - 1))}
    done
  fi
  _q_append_argument "$question"
  for word in "${last_words[@]}"; do
    quoted_line+=' '
    _q_append_argument "$word"
  done
}

# _q_append_argument TEXT: append TEXT to quoted_line in the more readable kind of quotes.
_q_append_argument() {
  local quoted_text
  if [[ $1 == *\'* && $1 != *[\"\$\`\\\!$'\n']* ]]; then
    quoted_line+=\"$1\"
  else
    _q_quote_text "$1"
    # Even inside quotes, bash expands a line that starts with ^ from history.
    [[ $_q_shell != bash ]] || quoted_text=${quoted_text//$'\n^'/$'\n\'\'^'}
    quoted_line+=$quoted_text
  fi
}

# Say how the final pipe or redirection was read, if there is one. Reads question and tail_start. Sets _q_notice.
_q_set_notice() {
  local operator='' target
  if [[ -n $tail_start ]]; then
    _q_seek_offset "$tail_start"
    operator=${window%%[!\|\>]*}
    target=${window:${#operator}}
  else
    _q_find_final_operator || return 0
  fi
  target=${target#"${target%%[!$' \t']*}"}
  target=${target%%[[:cntrl:] \|]*}
  ((${#target} < 40)) || target=...
  [[ $operator == *\& ]] || operator+=' '
  if [[ -n $tail_start ]]; then
    _q_notice="\"$operator$target\" goes to the shell; to ask about it, end the line with ?"
  elif [[ $operator == \|* ]]; then
    _q_notice="\"$operator$target\" is part of the question; to pipe the answer, quote the question."
  else
    _q_notice="\"$operator$target\" is part of the question; to redirect, quote the question."
  fi
  _q_notice="$_q_command_name: $_q_notice"$'\n'
}

# Find, on the last line of question, a redirection with one word after it, or else the last pipe. Fails if there is
# neither. Sets operator, and target to the text after it.
_q_find_final_operator() {
  local ending=$question before
  ((${#ending} <= 300)) || ending=${ending: -300}
  ending=" ${ending##*$'\n'}"
  ending=${ending//'||'/} ending=${ending//[-=]\>/}
  before=${ending%[\<\>]*}
  target=${ending:$((${#before} + 1))}
  operator=${before##* }${ending:${#before}:1}
  if [[ $before != "$ending" && $operator != *[![:digit:]\&\<\>]* && $target == *[!\ ]* ]]; then
    [[ $target != [\&\|]* ]] || operator+=${target:0:1} target=${target:1}
    [[ $target == *[!\ ]\ * && ${target# } != [\'\"]*[\'\"] ]] || return 0
  fi
  before=${ending%\|*}
  operator='|' target=${ending:$((${#before} + 1))}
  # Without a space, as in (a|b), it counts only before a command's name.
  [[ $before != "$ending" && $target == *[!\ ]* ]] &&
    { [[ $target == [\ \&]* ]] || builtin type -- "${target%% *}" >/dev/null 2>&1; }
}
