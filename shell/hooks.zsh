# shellcheck shell=bash disable=SC2004,SC2016,SC2034,SC2154,SC2296,SC2086,SC2206 # zsh expansions; no word splitting
# zsh's hooks and key bindings.

# Set current_time, in microseconds. Prompt expansion needs no module, unlike EPOCHREALTIME.
_q_read_clock() {
  local format='%D{%s%6.}'
  current_time=${(%)format}
}

# Mark the start of a command. Reads _q_entered_text and _q_notice. Sets _q_running_command and _q_command_directory.
_q_handle_preexec() {
  emulate -L zsh +o xtrace
  local marker current_time
  _q_read_clock
  _q_running_command=${1:-${_q_entered_text:-$3}} _q_command_directory=$PWD _q_command_start_time=$current_time
  # hist_reduce_blanks can remove a leading space, and an alias can add one.
  [[ $_q_entered_text != ' '* && ${aliases[${1%% *}]} != ' '* ]] || _q_running_command=" $_q_running_command"
  [[ -z $_q_notice ]] || builtin print -rnu2 -- "$_q_notice"
  _q_format_marker S
  _q_write_marker
  return 0
}

# Record the finished command. Reads and clears _q_running_command and _q_entered_text. Sets PROMPT_EOL_MARK.
_q_handle_precmd() {
  local exit_status=$? pipeline_statuses=("${pipestatus[@]}") marker
  emulate -L zsh +o xtrace
  if [[ -z $_q_running_command ]] && _q_is_syntax_error $exit_status "$_q_entered_text"; then
    _q_running_command=$_q_entered_text pipeline_statuses=($exit_status)
  fi
  _q_record_command $exit_status "${(j: :)pipeline_statuses}" "$_q_running_command"
  _q_suggest_fix $exit_status "$_q_running_command"
  _q_running_command='' _q_command_start_time='' _q_entered_text='' _q_notice='' _q_has_woken_daemon=''

  # zsh prints PROMPT_EOL_MARK and a row of spaces before any hook runs.
  _q_format_marker X
  [[ ${PROMPT_EOL_MARK-} == *"$marker"* ]] || ! _q_is_writable PROMPT_EOL_MARK ||
    PROMPT_EOL_MARK="%{$marker%}${PROMPT_EOL_MARK-%B%S%#%s%b}"
  ((_q_wrapper_count == 0)) || _q_install_widget_hooks
  return 0
}

# Quote the line and save it. zle-line-finish calls this after any widget that accepts a line, so Enter needs no
# binding. Reads PREBUFFER. Reads and sets BUFFER; sets _q_entered_text.
_q_handle_enter() {
  emulate -L zsh +o xtrace +o warn_create_global
  _q_attach_hooks
  [[ $CONTEXT == start || $CONTEXT == cont ]] || return 0
  local line=$BUFFER
  _q_quote_line "$PREBUFFER"
  [[ $line == "$BUFFER" ]] || BUFFER=$line
  _q_entered_text=$PREBUFFER$BUFFER
}

# Wake the daemon if a question has started. Reads BUFFER and Q_DAEMON. Reads and sets _q_has_woken_daemon.
_q_handle_redraw() {
  [[ -z $_q_has_woken_daemon && ${Q_DAEMON-} != off && $CONTEXT == start ]] || return 0
  emulate -L zsh +o xtrace
  local line_kind
  _q_load_deferred_scripts
  _q_classify_line "${BUFFER:0:200}"
  [[ $line_kind == question ]] || return 0
  _q_has_woken_daemon=1
  : <(_q_send_wake_request </dev/null >/dev/null 2>&1) # Unlike `&`, this changes neither $! nor the job table.
}

# Wrap each zle hook that is not q's wrapper, as after a plugin replaced it. Reads widgets and _q_wrapper_widgets.
_q_install_widget_hooks() {
  [[ ${widgets[zle-line-finish]} == "${_q_wrapper_widgets[finish]-none}" ]] || _q_wrap_widget finish _q_handle_enter
  # This hook runs at every key, so the guard saves a function call.
  [[ ${widgets[zle-line-pre-redraw]} == "${_q_wrapper_widgets[pre-redraw]-none}" ]] ||
    _q_wrap_widget pre-redraw _q_handle_redraw '[[ $BUFFER != "$_q_command_name "* ]] ||'
}

# _q_wrap_widget HOOK FUNCTION [GUARD]: call FUNCTION before the current zle-line-HOOK widget. A plugin may call the
# wrapper that it replaced, so each has a unique name and is not re-entrant. add-zle-hook-widget is unsuitable: it skips
# later hooks when one fails. Sets _q_wrapper_count and _q_wrapper_widgets.
_q_wrap_widget() {
  ((_q_wrapper_count < 40)) || return 0
  local hook=zle-line-$1 widget=$2_$((++_q_wrapper_count)) call_next=''
  if [[ -n ${widgets[$hook]} ]]; then
    zle -A $hook ${widget}_next
    call_next="zle ${widget}_next -- \"\$@\""
  fi
  functions[$widget]="[[ -z \${${widget}_busy-} ]] || return 0; local ${widget}_busy=1; ${3-} $2; $call_next"
  zle -N $hook $widget
  _q_wrapper_widgets[$1]=user:$widget
}

# Run the widget. Reads and sets no variables itself.
_q_handle_key_binding() {
  _q_load_deferred_scripts
  _q_replace_buffer
}

# Bind the widget in the emacs and vi keymaps. Reads _q_key_sequence.
_q_bind_widget() {
  local keymap
  zle -N q-explain _q_handle_key_binding
  for keymap in emacs viins vicmd; do
    # While Ctrl-X has its own binding, zsh waits only KEYTIMEOUT for the next key.
    [[ $keymap != viins || $_q_key_sequence != '\C-'[xX]?* ]] || bindkey -M viins -r '^X'
    bindkey -M $keymap "$_q_key_sequence" q-explain
  done
}

# Set up what needs zle or the finished rc file. Sets aliases.
_q_start_hooks() {
  _q_handle_precmd
  [[ -n ${aliases[$_q_command_name]} ]] || aliases[$_q_command_name]="nocorrect noglob $_q_command_name"
  [[ -o zle ]] && zmodload zsh/zleparameter || return 0
  _q_install_widget_hooks
  [[ -z $_q_key_sequence ]] || _q_bind_widget
  _q_is_writable precmd_functions || local -a precmd_functions # The completion script appends to it.
  _q_load_completion
}
