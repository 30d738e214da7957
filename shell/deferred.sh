# shellcheck shell=bash disable=SC2016,SC2034,SC2154 source=/dev/null
# Loading what the first prompt does not need: the hooks, and then the scripts that only a question needs.
#
# zsh loads the hooks as soon as it has drawn its first prompt. bash can run nothing at that time, so it parses them at
# the first key that needs them. Every script is read before the first key is, so that an open shell keeps working if
# the package is removed or upgraded.

# Read the scripts, and run those whose parsing is not deferred. Sets _q_hook_sources and _q_question_sources.
_q_read_scripts() {
  local _q_file
  _q_hook_sources=() _q_question_sources=()
  for _q_file in "compat.$_q_shell" run.sh wake.sh widget.sh "widget.$_q_shell" \
    grammar.sh tokenizer.sh parser.sh output-tail.sh quoting.sh; do
    _q_file=$_q_script_directory/$_q_file
    case $_q_hooks_file in
      hooks.zsh) _q_question_sources+=("$(<"$_q_file")"$'\n') ;;
      hooks.bash) builtin mapfile -d '' -O "${#_q_question_sources[@]}" _q_question_sources <"$_q_file" ;;
      *) builtin source "$_q_file" ;;
    esac
  done
  for _q_file in hooks.sh record.sh suggest.sh "$_q_hooks_file"; do
    _q_file=$_q_script_directory/$_q_file
    case $_q_hooks_file in
      hooks.bash) builtin mapfile -d '' -O "${#_q_hook_sources[@]}" _q_hook_sources <"$_q_file" ;;
      *) builtin source "$_q_file" ;;
    esac
  done
  _q_load_stage='read'
}

# Define the hooks, once. Reads _q_load_stage.
_q_load_hooks() { [[ $_q_load_stage == hooks ]] || _q_evaluate_sources _q_define_hooks; }

# Also starts the command history. Reads and sets _q_load_stage; empties _q_hook_sources.
# shellcheck disable=SC2294 # Joining the elements with * would depend on IFS.
_q_define_hooks() {
  [[ -n $_q_load_stage ]] || _q_read_scripts
  builtin eval "${_q_hook_sources[@]}"
  [[ -n $_q_log_index ]] || _q_are_hooks_off || _q_initialize_history
  _q_load_stage=hooks _q_hook_sources=()
}

# Define all functions, once. Reads and empties _q_question_sources.
_q_load_deferred_scripts() {
  _q_load_hooks
  [[ -z ${_q_question_sources[*]:+x} ]] || _q_evaluate_sources "${_q_question_sources[@]}" '_q_question_sources=()'
}

# _q_source_script FILE: source a script that few shells need, while the shell starts. Sets no variables.
_q_source_script() { _q_evaluate_sources builtin source '"$_q_script_directory"'/"$1"; }

# _q_evaluate_sources TEXT...: run TEXT without the user's aliases and options. Sets no variables itself.
# shellcheck disable=SC2294
_q_evaluate_sources() {
  if [[ $_q_shell == zsh ]]; then
    emulate -L zsh -o no_aliases +o xtrace
    builtin eval "$@"
    return 0
  fi
  local _q_set_options=${-//[^aeu]/} _q_alias_flag=-s _q_comment_flag=-s
  set +aeu
  shopt -q expand_aliases || _q_alias_flag=-u
  shopt -q interactive_comments || _q_comment_flag=-u
  shopt -u expand_aliases
  shopt -s interactive_comments
  builtin eval "$@"
  shopt "$_q_alias_flag" expand_aliases
  shopt "$_q_comment_flag" interactive_comments
  [[ -z $_q_set_options ]] || set "-$_q_set_options"
}
