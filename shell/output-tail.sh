# shellcheck shell=bash disable=SC2034,SC2154
# Recognizes the tail that keeps its shell meaning after an unquoted question: filters, then at most one new file.
# Everything here is an allowlist, since a rejected tail costs only a notice. tokenizer.sh lists the shared variables.

# Set tail_start to the earliest operator from which the rest of the line is a safe tail. Reads question_start.
_q_find_tail() {
  local candidate stage_start skipped
  _q_seek_offset $((text_end - 500 > question_start ? text_end - 500 : question_start + 1))
  while ((offset < text_end && step_budget > 0)); do
    skipped=${window%%[\|\>]*}
    _q_skip_bytes ${#skipped}
    [[ $window == [\|\>]* ]] || continue
    candidate=$offset stage_start=$offset step_budget=$((step_budget - 2))
    case ${masked_text:$((offset - 1)):2} in
      [!\|\>]\| | [$' \t']\>)
        while [[ $window == \|* ]] && _q_skip_filter; do stage_start=$offset; done
        if ((stage_start >= text_end)) || { ((offset == stage_start)) && _q_skip_new_file; }; then
          tail_start=$candidate
          return
        fi
        ;;
    esac
    _q_seek_offset $((stage_start + 1)) # A tail that starts at any earlier stage would fail at the same one.
  done
}

# Skip a final `> FILE` or `>> FILE`. Fails unless FILE is new. Reads text_end. Sets offset and window.
_q_skip_new_file() {
  [[ $window == \>* ]] && _q_read_redirection && [[ $word == '>' || $word == '>>' ]] &&
    _q_read_word && ((offset >= text_end)) && _q_is_new_file
}

# Skip `| FILTER ARGUMENT...`. Fails unless it only transforms or displays stdin. Reads Q_PIPES. Sets offset and window.
_q_skip_filter() {
  local program flag_letters='' value_letters='' operand_count=0 expects_value='' value
  _q_skip_bytes 1
  _q_skip_blanks
  program=${window%%[$' \t\n'\|\;\&\<\>]*}
  [[ -n $program && " ${Q_PIPES-} " == *" $program "* ]] && operand_count=any || _q_get_filter_syntax || return 1
  step_budget=$((step_budget - 8))
  _q_read_word && _q_is_plain_text "$word" && builtin type -- "$word" >/dev/null 2>&1 || return 1
  while _q_skip_blanks; [[ -n $window && $window != [\|\;\&\<\>$'\n']* ]]; do
    _q_read_word && _q_accept_filter_argument || return 1
  done
}

# Fails unless program is a known filter. Sets its permitted short options, flag_letters and value_letters, and the
# operand_count that it takes before operands become file names.
_q_get_filter_syntax() {
  case $program in
    less | more | most) flag_letters=FiKMmNnRrSsX ;;
    bat | batcat) flag_letters=Anp value_letters=l ;;
    glow) flag_letters=p value_letters=w ;;
    cat) flag_letters=AbEensTtv ;;
    head | tail) flag_letters=0123456789 value_letters=cn ;;
    grep | egrep | fgrep) flag_letters=EFPabchinoqsvwx value_letters=ABCm operand_count=1 ;;
    rg) flag_letters=FNPSchinoqsvwx value_letters=ABCm operand_count=1 ;;
    sed) flag_letters=Enru operand_count=1 ;;
    awk | gawk) value_letters=F operand_count=1 ;;
    jq) flag_letters=CMRSacejrs operand_count=1 ;;
    tr) flag_letters=Ccds operand_count=2 ;;
    tee) flag_letters=a operand_count=9 ;;
    sort) flag_letters=MRVbdfghinrsu value_letters=kt ;;
    uniq) flag_letters=cdiu ;;
    wc) flag_letters=Lclmw ;;
    cut | paste) flag_letters=s value_letters=bcdf ;;
    fmt | fold) flag_letters=su0123456789 value_letters=w ;;
    column) flag_letters=tx value_letters=cs ;;
    base64) flag_letters=d value_letters=w ;;
    hexdump | od | xxd) flag_letters=Cc ;;
    xsel) flag_letters=bip ;;
    cowsay | espeak | expand | figlet | fzf | lolcat | md5sum | nl | rev | say | sha1sum | sha256sum | tac) ;;
    clip.exe | pbcopy | wl-copy | xclip) ;;
    *) return 1 ;;
  esac
}

# Succeed if word is a permitted argument of program. Reads and sets operand_count and expects_value.
_q_accept_filter_argument() {
  if [[ $program == tee && $word != -* ]]; then
    _q_is_new_file
    return
  fi
  _q_unquote_word || return 1
  if [[ $operand_count == any || -n $expects_value ]]; then
    expects_value=''
    return 0
  fi
  case $program:$value in
    xclip:-sel | xclip:-selection) expects_value=1 ;;
    *grep:--color=* | *grep:--color | *grep:--ignore-case | jq:--raw-output | xsel:--clipboard) ;;
    *:-?*)
      value=${value:1}
      while [[ -n $value && $flag_letters == *"${value:0:1}"* ]] && ((--step_budget > 0)); do value=${value:1}; done
      [[ -z $value || $value_letters == *"${value:0:1}"* ]] || return 1
      [[ $value != ? ]] || expects_value=1
      ;;
    *) ((operand_count-- > 0)) && _q_is_safe_script ;;
  esac
}

# Succeed unless value, as the script of program, could run a command or open a file.
_q_is_safe_script() {
  case $program:$value in
    *awk:*[\>\|@]* | *awk:*system* | *awk:*getline* | *awk:*ARG* | *awk:*SYMTAB*) return 1 ;;
    jq:*import* | jq:*include* | jq:*modulemeta*) return 1 ;;
    sed:*) _q_is_safe_sed_script ;;
  esac
}

# Succeed if the sed script in value only substitutes, prints, deletes or quits.
_q_is_safe_sed_script() {
  local script="${value//\\?/_};" command delimiter flags
  # A bracket expression can hide a delimiter, and so move the start of the next command.
  [[ $script != *\[*\;?* ]] || return 1
  while [[ -n $script ]] && ((--step_budget > 0)); do
    command=${script%%;*} script=${script#*;}
    command=${command#"${command%%[!0-9,\$ ]*}"}
    [[ $command != /*/* ]] || command=${command#/*/}
    delimiter=${command:1:1}
    flags=${command#s"$delimiter"*"$delimiter"*"$delimiter"}
    [[ $command == [pdq] || $command == '!'[pd] ]] ||
      [[ $delimiter == [/\|\#,:@] && $flags != "$command" && $flags != *[!gIip0-9]* ]] || return 1
  done
  [[ -z $script ]]
}

# Set value to word without its quotes. Fails unless word is plain text and at most one quoted string that is not
# expanded.
_q_unquote_word() {
  local prefix=${word%%[\'\"]*} string
  string=${word:${#prefix}}
  _q_is_plain_text "$prefix" || return 1
  case $string in
    '') ;;
    \'*\'*\'* | \"*[\"\$\`\\\!]*\") return 1 ;;
    \'*\' | \"*\") string=${string:1:$((${#string} - 2))} ;;
    *) return 1 ;;
  esac
  value=$prefix$string
}

# Set file to the absolute path that word names. Fails if that would take an expansion other than ~/.
_q_resolve_file() {
  local word=$word value directory=$PWD/
  [[ $word != \~/* ]] || directory=$HOME word=${word:1}
  _q_unquote_word && [[ -n $value ]] || return 1
  [[ $value != /* || $directory != "$PWD/" ]] || directory=''
  file=$directory$value
}

# Succeed if word names a file that the answer may create. Reads text, question_start and earlier_commands.
_q_is_new_file() {
  local file name=${word#[\'\"]}
  # Not a number, a bare word, or the end of a sentence.
  [[ $name == *[./]* && $name != [0-9+-]* && $name != .[0-9]* && $name != *[./,:] ]] && _q_resolve_file || return 1
  # bash opens a connection for /dev/tcp/HOST/PORT, and a dangling link creates its target.
  [[ ! -e $file && ! -L $file && -d ${file%/*}/ && -w ${file%/*}/ ]] || return 1
  _q_is_startup_file && return 1
  # The check holds only if the commands before q neither name the file nor change the directory.
  [[ ${text:0:$question_start} != *"${file##*/}"* && ${#earlier_commands} -le 200 ]] || return 1
  local commands=$earlier_commands
  while [[ -n $commands ]]; do
    name=${commands%% *} commands=${commands#* }
    [[ $name != "$_q_command_name" ]] || continue
    [[ ' . builtin cd chdir eval popd pushd source ' != *" $name "* && ! -d $name ]] && _q_is_plain_text "$name" &&
      ! _q_is_user_defined "$name" || return 1
  done
}

# Succeed if file is a start-up file, or is in a directory whose contents other programs load or run.
_q_is_startup_file() {
  local directory=${file%/*}/ name
  case ${file##*/} in
    .bash* | .zsh* | .zlog* | .*profile | .envrc | .xinitrc | .xsession* | .vimrc) return 0 ;;
  esac
  # Appending `..` follows the physical path, so links hide nothing. The working directory is exempt.
  until [[ $directory -ef . || $directory -ef / ]]; do
    ((--step_budget > 0)) || return 0
    [[ $directory -ef /etc || $directory -ef /dev || $directory -ef /usr || $directory -ef /boot ]] && return 0
    for name in .git .ssh .config .local .vim .oh-my-zsh .bashrc.d; do
      [[ ! $directory -ef $directory../$name ]] || return 0
    done
    directory+=../
  done
  return 1
}
