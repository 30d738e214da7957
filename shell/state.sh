# shellcheck shell=bash disable=SC2034,SC2154
# Every global variable, except the generated tables in grammar.sh and _q_completion_directory, which the standalone
# files in completions/ set. Sourced with the arguments of load.sh.
# In function headers, a name without the _q_ prefix is a local variable of a calling function.

# Configuration, assigned at every load.
_q_shell=$1                 # zsh or bash
_q_script_directory=${2%/*} # this file's directory
_q_python_path=${4-}
_q_command_name=${5:-q}
case $_q_command_name in *[![:alnum:]_.-]* | -*) _q_command_name=q ;; esac
_q_package_directory=${_q_script_directory%/*} # contains the scripts in a wheel; is their sibling in a checkout
[[ -d $_q_package_directory/shell_integration ]] || _q_package_directory+=/q
_q_hooks_file=hooks.$1
_q_loaded_arguments=''  # those of q's line, if a start-up file ran it
_q_load_stage=''        # deferred.sh: empty, read or hooks
_q_hook_sources=() _q_question_sources=() # the text of the scripts that are not parsed yet

if [[ $1 == bash ]]; then
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) || _q_hooks_file=hooks-legacy.bash
  _q_keymaps=(emacs vi-insert vi-command)
  _q_sequence_prefix='\e[7770;' # starts key sequences that no keyboard sends
  # shellcheck disable=SC2016
  {
    # An assignment in a subscript of the unset _q_unset prints nothing and needs no subshell. In POSIX mode, a
    # prompt's ! would become the history number.
    _q_ps0_hook='${_q_unset[_q_is_running=1,_q_command_start_time=${EPOCHREALTIME/[^0-9]/}+0]-}${_q_notice-}${_q_start_marker-}'
    _q_ps2_hook='${_q_unset[_q_is_continuation=1]-}'
    # The redirection silences `set -x`, and the argument preserves $_.
    _q_prompt_hook='{ _q_handle_precmd "$_"; } 2>/dev/null'
    # The redirection hides what a DEBUG trap prints, since the trap takes this hook for the user's command.
    _q_first_prompt_hook='{ _q_inspect_traps "$_"; } >/dev/null; _q_finish_initialization "$_"'
    # In PS0, reinstalls the hook if the rc file later assigns PROMPT_COMMAND=(...). It expands to nothing.
    _q_recovery_hook='${_q_first_prompt_hook#"${PROMPT_COMMAND[99]:=$_q_first_prompt_hook}"}'
  }
fi

# Session state, which a second load preserves.
[[ -z ${_q_capture_mode-} ]] || return 0
_q_runtime_directory=''
_q_capture_mode=''      # relay (the pty proxy), tmux or none
_q_no_capture=''        # why the mode is none; q/shell_integration/capture_status.py lists the values
_q_capture_socket=''    # the capture server's socket
_q_deferred_context=''  # CONTEXT, if capture must be selected again at the first prompt
_q_shell_id=''          # exported as Q_SHELL_ID; distinguishes shells with the same PID
_q_written_directory='' # the content of PID.cwd
_q_terminal_name=''     # the last component of the terminal's path
_q_pane_state=''        # see _q_is_tmux_pane
_q_startup_files=() _q_startup_lines=() _q_injected_variables=() # see _q_save_startup_state
_q_read_only_name=''    # a read-only variable that costs a feature
_q_hiding_definition='' # alias or function, if the user's has q's name
_q_command_start_time='' # in microseconds
_q_command_directory='' # where the current command started
_q_log_index=''         # 0 or 1: the history file in use
_q_log_count=0          # the commands in that file
_q_log_kind=''          # of the newest record
_q_log_last_id=0
_q_log_rotated_id=0     # the newest id in the other file
_q_entered_text=''      # the current command's lines, after quoting
_q_notice=''            # how a question's final pipe or redirection was read; printed when the command starts
_q_key_sequence=''      # Q_KEY in readline notation; empty if it is off
_q_is_key_invalid=''
_q_loaded_completion='' # the command name and file for which completion is registered
if [[ $1 == zsh ]]; then
  _q_running_command=''
  _q_first_line_state=''          # startup.zsh: pending while _q_handle_first_line waits to run, and then done
  _q_has_woken_daemon=''          # for the current line
  _q_wrapper_count=0              # makes the names of wrapper widgets unique
  typeset -gA _q_wrapper_widgets  # by hook name
else
  _q_is_running=''      # 1 from PS0 until the next prompt; empty before the first prompt
  _q_is_continuation='' # 1 after PS2
  _q_previous_lines=''  # the lines that the current line continues
  _q_start_marker=''    # printed when a command starts
  _q_history_number=''  # HISTCMD at the last prompt
  _q_saved_statuses=''  # $? and PIPESTATUS, if PROMPT_COMMAND became read-only before the first prompt
  _q_are_keys_bound=''
  _q_watched_key=''    # wake.bash: the first of the keys that are checked for the start of a question
  _q_restore_arguments=() # wake.bash: the arguments of `bind` that restore those keys
  _q_early_key_sequence='' # the key binding, if it was bound before the first prompt
  _q_early_inputrc=''      # INPUTRC at that time
  _q_trap_count=0         # makes the names of DEBUG trap wrappers unique
  _q_clock_offset=''     # hooks-legacy.bash: the epoch time at which SECONDS was 0
  unset _q_history_entry # hooks-legacy.bash: the newest entry at the last prompt
fi
