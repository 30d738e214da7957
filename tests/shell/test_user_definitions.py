"""Start-up files that make q's variables read-only, take q's name, or replace its hooks."""

import pytest

from tests.support.terminal import CTRL_U, KEY_BINDING, UP

BASH_SETTINGS = ["PROMPT_COMMAND='history -a'", "PS0=", "PS2", "IFS", "LC_ALL=C.UTF-8", "HISTTIMEFORMAT='%F %T '"]
ZSH_SETTINGS = ["precmd_functions", "preexec_functions", "PROMPT_EOL_MARK=%", "IFS", "line=x marker=x"]
SHARED_SETTINGS = ["Q_HISTORY_SIZE=50", "HISTFILE", "unrelated=1"]


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize(
    ("shell_name", "setting"),
    [
        *(("bash", setting) for setting in BASH_SETTINGS + SHARED_SETTINGS),
        *(("zsh", setting) for setting in ZSH_SETTINGS + SHARED_SETTINGS),
    ],
)
def test_questions_work_with_read_only_variable(start_shell, shell_name, python_spy, setting, order):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), **{order: f"readonly {setting}"})
    assert len(terminal.screen_lines) <= 2, terminal.screen_text
    assert terminal.run_command("") == ""
    for _ in range(2):
        assert terminal.run_command("echo hi; false") == "hi"
        assert terminal.run_command("echo $?") == "1"
        assert terminal.run_command("q what's (this)?") == "answer"
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("answer")


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("setting", ["PROMPT_COMMAND='history -a'", "IFS", "HISTTIMEFORMAT='%F %T '"])
def test_commands_are_recorded_with_variable_made_read_only_below_line(start_shell, setting):
    terminal = start_shell(after=f"readonly {setting}")
    terminal.run_command("echo hi; false | (exit 3)")
    terminal.run_command("!!")
    record = terminal.read_record()
    assert (record.command, record.pipestatus) == ("echo hi; false | (exit 3)", (1, 3))
    assert record.output.endswith("hi")


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("name", ["line", "file", "name", "output", "marker", "command", "text"])
def test_read_only_local_name_switches_hooks_off_with_notice(start_shell, python_spy, name, order):
    terminal = start_shell(line=python_spy.format_source_line("bash"), **{order: f"readonly {name}='touch ran'"})
    assert terminal.screen_lines[1:] == ["ready>"]
    assert f"the variable {name} is read-only" in terminal.screen_lines[0]
    assert terminal.run_command("echo hi") == "hi"
    assert terminal.run_command("q 'a question'") == "answer"


@pytest.mark.parametrize("shell_name", ["bash"])
def test_doctor_reports_read_only_variable(start_shell):
    report = start_shell(before="readonly PROMPT_COMMAND=:").run_command("q doctor")
    assert "FAIL  PROMPT_COMMAND is read-only" in report and "ok    Output" not in report


@pytest.mark.parametrize(("definition", "kind"), [("alias q=exit", "alias"), ("function q { exit; }", "function")])
def test_definition_that_hides_q_is_reported_at_first_prompt(start_shell, definition, kind):
    terminal = start_shell(after=definition)
    assert terminal.screen_lines[0].startswith(f"q: your {kind} q hides this program")
    assert terminal.screen_lines[0].endswith("command q setup --name iq")
    assert f"FAIL  Your {kind} q" in terminal.run_command("\\q doctor" if kind == "alias" else "command q doctor")


def test_alias_that_calls_q_is_not_reported(start_shell):
    assert start_shell(after="alias q='q --no-tools'").screen_lines == ["ready>"]


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("setting", ["PROMPT_COMMAND=(true)", "unset PROMPT_COMMAND"])
def test_first_line_has_hooks_after_prompt_command_is_replaced(start_shell, python_spy, setting, home_directory):
    (home_directory / "inputrc").write_text('"\\C-t": "from inputrc"\n')
    options = {"line": python_spy.format_source_line("bash"), "after": f"{setting}; INPUTRC=~/inputrc"}
    assert start_shell(**options).run_command("q what's (this)?") == "answer"
    terminal = start_shell(**options)
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"
    terminal.send_keys(f"{UP}{CTRL_U}\x14")
    terminal.wait_for_line("from inputrc")


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("options", [":", "set -euT"])
def test_first_line_has_hooks_after_sourced_file_replaces_prompt_command(
    start_shell, python_spy, home_directory, options
):
    (home_directory / "theme").write_text("PROMPT_COMMAND=('echo >> ~/ticks' true)\n")
    terminal = start_shell(line=python_spy.format_source_line("bash"), after=f"{options}; . ~/theme")
    assert terminal.run_command("q what's (this)?") == "answer"
    assert (home_directory / "ticks").read_text() == "\n\n"
    assert terminal.run_command(". <(echo return 3) || echo $?; trap -p RETURN") == "3"


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("order", ["before", "after"])
def test_user_return_trap_is_preserved(start_shell, order):
    terminal = start_shell(**{order: "trap ': user' RETURN"})
    assert terminal.run_command(". /dev/null; trap -p RETURN") == "trap -- ': user' RETURN"


@pytest.mark.parametrize("shell_name", ["zsh"])
@pytest.mark.parametrize(
    "registration",
    [
        "zle -N zle-line-init tick",
        "zle -N zle-line-init tick; LINE iq",
        "autoload add-zle-hook-widget; add-zle-hook-widget line-init tick",
        "autoload add-zle-hook-widget; sched +0 add-zle-hook-widget line-init tick",
    ],
)
def test_user_line_init_widget_runs_once_at_every_prompt(start_shell, python_spy, registration):
    line = python_spy.format_source_line("zsh")
    registration = registration.replace("LINE", line)
    terminal = start_shell(line=line, after=f"tick() {{ ticks+=$? }}; zle -N tick; {registration}")
    assert terminal.run_command("q one") == "answer"
    assert terminal.run_command("echo $ticks") == ("11" if "add-zle" in registration else "00")  # its own $?


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_first_command_is_recorded_when_plugin_replaces_line_init_widget(start_shell):
    terminal = start_shell(after="init() { : }; sched +0 zle -N zle-line-init init")
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_doctor_passes_when_plugin_wraps_enter_hook_after_first_prompt(start_shell):
    plugin = """
    wrap() { zle -A zle-line-finish wrapped; finish() { zle wrapped }; zle -N zle-line-finish finish }
    init() { (( $+widgets[wrapped] )) || wrap }; zle -N zle-line-init init
    """
    assert "ok    Questions are quoted" in start_shell(after=plugin).run_command("q doctor")


def test_doctor_labels_switched_off_features(start_shell):
    report = start_shell(after="Q_CAPTURE=off Q_KEY=off Q_PROSE=off").run_command("q doctor")
    assert [line[:3] for line in report.splitlines() if "=off" in line] == ["off"] * 3


@pytest.mark.parametrize("shell_name", ["bash"])
def test_hook_that_assigns_ps0_after_q_prints_no_garbage(start_shell):
    terminal = start_shell(after="""PROMPT_COMMAND+=('PS0="[start]"')""")
    for _ in range(3):
        assert terminal.run_command("echo hi") == "[start]hi"
    assert terminal.read_record().output == "hi"
