import json

import pytest

from tests.support.linux import linux_only
from tests.support.terminal import CTRL_U, open_shell

COMPINIT = "autoload -Uz compinit; compinit -u -D"
BASH_COMPLETION = "source /usr/share/bash-completion/bash_completion"

EXPECTED_COMPLETIONS = {
    "q doc": "q doctor",
    "q --dry": "q --dry-run",
    "q -m x:8b --no-red": "q -m x:8b --no-redact",
    "q --format ma": "q --format markdown",
    "q --format=ma": "q --format=markdown",
    "q explain --off": "q explain --offline",
    "q setup --shell z": "q setup --shell zsh",
    "q help pi": "q help pipes",
    "q feature th": "q feature think",
    "q feature web of": "q feature web off",
    "q config set features.st": "q config set features.stream",
    "q -m claude-h": "q -m claude-haiku-5-5",
    "q model set groq/openai/gpt-oss-2": "q model set groq/openai/gpt-oss-20b",
    "q tools remove bu": "q tools remove build_state",
    "q --role pi": "q --role pirate",
    "q sessions show 2": "q sessions show 20270101-120000-abcd",
    "q compare @no": "q compare @notes.txt",
    "q @sp": "q @spy/",
    "q -n read @spy/si": "q -n read @spy/sitecustomize.py",
    "q read @my": "q read @my\\ file.txt",
    "q --allow hi": "q --allow history",
    "ls | q what is in no": "ls | q what is in notes.txt",
}


@pytest.mark.parametrize(
    ("shell_name", "before", "after"),
    [
        ("zsh", COMPINIT, ""),
        ("zsh", "", COMPINIT),
        ("zsh", "", ""),
        ("bash", "", "set -u"),
        pytest.param("bash", "", BASH_COMPLETION, marks=linux_only("Debian's bash-completion")),
    ],
)
def test_tab_completes_without_starting_python(shell_name, before, after, user_env, home_directory, config_path):
    user_env["Q_DAEMON"] = "off"  # zsh starts Python to wake it, whether or not Tab is pressed
    tool = {"description": 'a "name": "b{" \\', "query": {"name": "bulk"}, "name": "build_state"}
    config_path.write_text(json.dumps({"tools": [tool]}))
    for name, text in {
        ".config/q/roles/pirate.md": "Arr.",
        ".local/state/q/session-ids": "20270101-120000-abcd\n",
        "notes.txt": "",
        "my file.txt": "",
        "spy/sitecustomize.py": f"open('{home_directory}/python-ran', 'w')",
    }.items():
        (home_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (home_directory / name).write_text(text)
    with open_shell(
        shell_name, user_env | {"PYTHONPATH": f"{home_directory}/spy"}, before=before, after=after
    ) as terminal:
        for typed, expected_line in EXPECTED_COMPLETIONS.items():
            if "=" in typed and not before + after:
                continue  # zsh's old completion system does not complete after an equals sign
            terminal.send_keys(f"{CTRL_U}{typed}\t")
            terminal.wait_for_line(expected_line)
        assert not (home_directory / "python-ran").exists()
        terminal.run_command(f"{CTRL_U}q -V")
        assert (home_directory / "python-ran").exists()


def test_completion_uses_custom_command_name(shell_name, user_env, run_q):
    line = run_q("init", shell_name, "--name", "iq").stdout
    with open_shell(shell_name, user_env, line=line, after=COMPINIT if shell_name == "zsh" else "") as terminal:
        terminal.send_keys("iq doc\t")
        terminal.wait_for_line("iq doctor")
