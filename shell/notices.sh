# shellcheck shell=bash disable=SC2034,SC2154
# What q says at the first prompt if one of its features is lost. startup.sh sources this file only then.

# Print at most one notice. Reads _q_hiding_definition, _q_read_only_name and _q_no_capture.
_q_print_startup_notice() {
  local _q_name=$_q_command_name _q_other_name=iq
  [[ $_q_name != iq ]] || _q_other_name=NAME
  if [[ -n $_q_hiding_definition ]]; then
    builtin printf '%s\n' "$_q_name: your $_q_hiding_definition $_q_name hides this program. To keep both, run:\
 command $_q_name setup --name $_q_other_name"
  elif [[ $_q_no_capture == disabled ]]; then
    _q_print_once read-only "the variable $_q_read_only_name is read-only, so the hooks are off. Quote your questions."
  elif [[ -n $_q_read_only_name ]]; then
    _q_print_once read-only "$_q_read_only_name is read-only, so some features are off. \`$_q_name doctor\` lists them."
  else
    _q_print_once profile "output is not captured in login shells, since your profile would run twice.\
 \`$_q_name setup\` gives capture."
  fi
} >&2

# _q_print_once KIND MESSAGE: print MESSAGE unless a notice of this KIND has been printed for this user.
_q_print_once() {
  local _q_directory=${XDG_STATE_HOME:-$HOME/.local/state}/q
  [[ ! -e $_q_directory/$1.notice ]] || return 0
  (builtin umask 077 && command mkdir -p "$_q_directory" && : >"$_q_directory/$1.notice") 2>/dev/null
  builtin printf '%s\n' "$_q_command_name: $2"
}
