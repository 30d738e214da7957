"""Starting a shell as VS Code, kitty and Ghostty do, each with a script that reads the user's start-up files.

The scripts here are stand-ins with the same protocol. To test the real ones, set Q_TEST_INTEGRATIONS to a directory
that has VS Code's shellIntegration-* files in `vscode`, and each other terminal's shell-integration directory.
"""

import os
import shutil
from pathlib import Path

from tests.support.programs import require_program

_READ_PROFILE = (
    ". /etc/profile; for file in ~/.bash_profile ~/.bash_login ~/.profile; do [ -r $file ] && . $file && break; done"
)
_VSCODE_BASH = rf"""
if [ "$VSCODE_INJECTION" = 1 ]; then
  if [ -n "$VSCODE_SHELL_LOGIN" ]; then {_READ_PROFILE}; else . ~/.bashrc; fi
  unset VSCODE_INJECTION VSCODE_SHELL_LOGIN
fi
__vsc_preexec() {{
  [ "$__vsc_in_command_execution" = 0 ] || return 0
  __vsc_in_command_execution=1
  printf '\e]633;C\a'
}}
__vsc_prompt_cmd() {{ printf '\e]633;D;%s\a' $?; __vsc_in_command_execution=0; }}
trap __vsc_preexec DEBUG
PROMPT_COMMAND=__vsc_prompt_cmd
"""
_VSCODE_ZSH = "VSCODE_ZDOTDIR=$ZDOTDIR ZDOTDIR=$USER_ZDOTDIR\n[[ ! -f $ZDOTDIR/{0} ]] || . $ZDOTDIR/{0}\n"
_ZSH_HOOKS = r"""
mark_start() {{ printf '\e]{0};C\a' }}; mark_end() {{ printf '\e]{0};D;%s\a' $? }}
preexec_functions+=(mark_start) precmd_functions+=(mark_end)
"""
_VSCODE_FILES = {
    "shellIntegration-bash.sh": _VSCODE_BASH,
    "shellIntegration-env.zsh": _VSCODE_ZSH.format(".zshenv") + "USER_ZDOTDIR=$ZDOTDIR ZDOTDIR=$VSCODE_ZDOTDIR",
    "shellIntegration-profile.zsh": _VSCODE_ZSH.format(".zprofile") + "ZDOTDIR=$VSCODE_ZDOTDIR",
    "shellIntegration-rc.zsh": _VSCODE_ZSH.format(".zshrc") + _ZSH_HOOKS.format(633),
    "shellIntegration-login.zsh": "",
}
_POSIX_BASH = r"""
[ -n "${trigger}" ] || return
{flags}=${trigger} ksi_val=$KITTY_SHELL_INTEGRATION
unset {trigger} ENV KITTY_SHELL_INTEGRATION
set +o posix
if shopt -q login_shell; then {read_profile}; else . ~/.bashrc; fi
PS0+='\e]133;C\a'
PROMPT_COMMAND=('printf "\e]133;D;%s\a" $?')
"""
_ZDOTDIR_ZSH = """
if [[ -n ${variable} ]]; then export ZDOTDIR=${variable}; unset {variable}; else unset ZDOTDIR; fi
[[ ! -r ${{ZDOTDIR:-$HOME}}/.zshenv ]] || . ${{ZDOTDIR:-$HOME}}/.zshenv
{function}() {{ : }}
"""
_NAMES = {
    "kitty": ("KITTY_BASH_INJECT", "kitty_bash_inject", "KITTY_ORIG_ZDOTDIR", "_ksi_deferred_init"),
    "ghostty": ("GHOSTTY_BASH_INJECT", "__ghostty_bash_flags", "GHOSTTY_ZSH_ZDOTDIR", "_ghostty_deferred_init"),
}


def build_launch_command(terminal_name, shell, is_login, env):
    """Return the command line that `terminal_name` gives `shell`, and add that terminal's variables to `env`."""
    directory = Path(env["HOME"], terminal_name)
    _install_scripts(terminal_name, directory)
    command, login_options = [require_program(shell)], ["-l"] if is_login else []
    if terminal_name == "vscode":
        env.update(TERM_PROGRAM="vscode", VSCODE_INJECTION="1", VSCODE_NONCE="nonce")
        if shell == "bash":
            env.update({"VSCODE_SHELL_LOGIN": "1"} if is_login else {})
            return [*command, "--init-file", directory / "shellIntegration-bash.sh"]
        for part, name in {"env": ".zshenv", "profile": ".zprofile", "rc": ".zshrc", "login": ".zlogin"}.items():
            shutil.copy(directory / f"shellIntegration-{part}.zsh", directory / name)
        env.update(USER_ZDOTDIR=env.get("ZDOTDIR", env["HOME"]), ZDOTDIR=str(directory))
        return [*command, "-i", *login_options]
    trigger, _, zdotdir_variable, _ = _NAMES[terminal_name]
    env.update({"KITTY_SHELL_INTEGRATION": "enabled"} if terminal_name == "kitty" else {})
    if shell == "bash":
        env.update({trigger: "1", "ENV": f"{directory}/bash/{terminal_name}.bash"})
        return [*command, "--posix", *login_options]
    env.update({zdotdir_variable: env["ZDOTDIR"]} if "ZDOTDIR" in env else {}, ZDOTDIR=f"{directory}/zsh")
    return [*command, *login_options]


def _install_scripts(terminal_name, directory):
    if real_directory := os.environ.get("Q_TEST_INTEGRATIONS"):
        shutil.copytree(Path(real_directory, terminal_name), directory, dirs_exist_ok=True)
        return
    files = _VSCODE_FILES
    if terminal_name != "vscode":
        trigger, flags, variable, function = _NAMES[terminal_name]
        files = {
            f"bash/{terminal_name}.bash": _POSIX_BASH.format(trigger=trigger, flags=flags, read_profile=_READ_PROFILE),
            "zsh/.zshenv": _ZDOTDIR_ZSH.format(variable=variable, function=function) + _ZSH_HOOKS.format(133),
        }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
