# shellcheck shell=bash disable=SC2034,SC2154,SC1003
# A scanner that finds where shell words and commands end. The parser's functions share these local variables:
#
#   text         the line
#   masked_text  a copy of equal length in which escapes and $NAME are replaced, so that they cost no steps
#   offset       the current position, in bytes
#   window       a short part of masked_text that starts at offset; a step's cost is independent of the line's length
#   word         the last word or operator that was read
#   step_budget  the remaining steps; reading a word fails when there are none
#
# Regular expressions are not used, because they would overwrite the user's BASH_REMATCH or MATCH. ${x%pattern} is
# applied only to short slices, because in zsh it takes quadratic time.

# Reads text. Sets masked_text, offset and window.
_q_start_scanner() {
  local escaped_quote="'\\''"
  masked_text=${text//"$escaped_quote"/____}
  masked_text=${masked_text//\\[!\'$'\n']/__}
  masked_text=${masked_text//\\$'\n'/  }
  masked_text=${masked_text//\$[[:alnum:]]/__}
  _q_seek_offset 0
}

# _q_seek_offset OFFSET. Sets offset and window.
_q_seek_offset() {
  offset=$1 window=${masked_text:$1:128}
}

# _q_skip_bytes COUNT. Sets offset and window, which keeps at least 48 bytes of lookahead.
_q_skip_bytes() {
  offset=$((offset + $1)) window=${window:$1}
  ((${#window} >= 48)) || window=${masked_text:$offset:128}
}

# Skip spaces and tabs. Sets offset and window.
_q_skip_blanks() {
  local blanks
  while [[ $window == [$' \t']* ]]; do
    blanks=${window%%[!$' \t']*}
    _q_skip_bytes ${#blanks}
  done
}

# _q_set_text_end OFFSET: set text_end to the offset after the last byte before OFFSET that is not whitespace.
_q_set_text_end() {
  local slice='' size
  text_end=$1
  while [[ $slice != *[!$' \t\n']* ]] && ((text_end > 0)); do
    size=$((text_end < 64 ? text_end : 64))
    text_end=$((text_end - size))
    slice=${text:$text_end:$size}
  done
  slice=${slice%[!$' \t\n']*}
  text_end=$((text_end + ${#slice} + 1))
}

# _q_skip_until TEXT: skip to the next TEXT, of one or two bytes, or to the end. Sets offset and window.
_q_skip_until() {
  local skipped
  while [[ -n $window && $window != "$1"* ]]; do
    skipped=${window%%"$1"*}
    _q_skip_bytes $((${#skipped} - (${#skipped} == ${#window} && ${#skipped} > 1)))
  done
}

# _q_skip_syntax word|arguments: skip one word, or all words up to an operator or a #, with their quotes and
# substitutions. Fails if one is not closed. Sets offset, window and step_budget; clears is_quoted at unquoted text.
_q_skip_syntax() {
  local closers='' skipped size # the pending closing characters, innermost last; E stands for the end of $'...'
  while [[ -n $window ]]; do
    case ${closers:-$1} in
      *\') skipped=${window%%\'*} ;;
      *\") skipped=${window%%[\"\`\$]*} ;;
      word) skipped=${window%%[$' \t\n'\\\'\"\`\$\(\)\;\&\|\<\>]*} && [[ -z $skipped ]] || is_quoted='' ;;
      arguments) skipped=${window%%[$'\n'\#\\\'\"\`\$\(\)\;\&\|\<\>]*} ;;
      *) skipped=${window%%[\\\'\"\`\$\(\)\}]*} ;;
    esac
    size=1
    if ((${#skipped} > 40)); then
      size=0 # The lookahead may be exhausted.
    else
      case ${closers: -1}:${window:${#skipped}:2} in
        \':\'* | \":\"* | \):\)* | \`:\`* | \}:\}* | E:\'*) closers=${closers%?} ;;
        :\'* | [\)\}]:\'*) closers+=\' ;;
        :\"* | [\)\}]:\"*) closers+=\" ;;
        :[\<\>]\() closers+=')' size=2 is_quoted='' ;;
        :[$' \t\n'\#\)\;\&\|\<\>]*)
          _q_skip_bytes ${#skipped}
          return 0
          ;;
        *:) size=0 ;;
        :\$\' | [\)\}]:\$\') closers+=E size=2 ;;
        *)
          [[ -n $closers ]] || is_quoted=''
          case ${closers: -1}:${window:${#skipped}:2} in
            *:\\?) size=2 ;;
            [E\`]:*) ;;
            *:\$\() closers+=')' size=2 ;;
            *:\$\{) closers+='}' size=2 ;;
            *:\`*) closers+='`' ;;
            :\(* | \):\(*) closers+=')' ;;
          esac
          ;;
      esac
      ((--step_budget > 0)) || return 1
    fi
    _q_skip_bytes $((${#skipped} + size))
  done
  [[ -z $closers ]]
}

# Read one word. Fails if it is empty or not closed. Sets word, and is_quoted to 1 if all of it is in quotes.
_q_read_word() {
  local word_start=$offset
  is_quoted=1 step_budget=$((step_budget - 4))
  ((step_budget > 0)) && _q_skip_syntax word || return 1
  word=${text:$word_start:$((offset - word_start))}
  [[ -n $word ]]
}

# Read a redirection operator, such as > or 2>&, and the blanks after it. Fails if there is none. Sets word.
_q_read_redirection() {
  local size=0
  [[ $window != [0-9\&]* ]] || size=1
  case ${window:$size:3} in
    [\<\>]\(*) return 1 ;;
    '<<'[\<-]) size=$((size + 3)) ;;
    '<'[\<\>\&]* | '>'[\>\|\&]*) size=$((size + 2)) ;;
    [\<\>]*) size=$((size + 1)) ;;
    *) return 1 ;;
  esac
  word=${window:0:$size} step_budget=$((step_budget - 6))
  _q_skip_bytes $size
  _q_skip_blanks
}

# _q_is_plain_text TEXT: succeed if the shell would only split TEXT at its spaces. Reads no variables.
_q_is_plain_text() {
  [[ $1 != *[[:cntrl:]\!\"\#\$\&\'\(\)\*\;\<\>\?\[\\\]^\`\{\|\}\~]* && $1 != '='* && $1 != *[\ =:]=* ]] &&
    ! _q_contains_global_alias "$1"
}
