# shellcheck shell=bash disable=SC2034,SC2154
# Sourced only if a variable with a lower-case name is read-only. In bash, `local` cannot hide such a variable.

# _q_find_read_only_local NAME...: set _q_read_only_name to one that is read-only and that q's scripts declare local.
_q_find_read_only_local() {
  local _q_name
  for _q_name; do
    _q_is_writable "$_q_name" && continue
    command grep -Eqs "^[^#]*local( [^#]*)? $_q_name([ =;]|\$)" "$_q_script_directory"/*.{sh,bash} || continue
    _q_read_only_name=$_q_name
    return 0
  done
  return 1
}
