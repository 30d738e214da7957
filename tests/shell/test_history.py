"""The command history, and what q attaches or explains from it, in real shells."""

import json
import os
import time

import psutil
import pytest

from q.platform.process_info import get_start_ticks
from q.shell_integration.capture.capture_client import fetch_output, fetch_output_sizes
from tests.shell.support import get_shell_pid
from tests.support.linux import needs_capture
from tests.support.terminal import CTRL_U, ENTER, KEY_BINDING

pytestmark = needs_capture

TOKEN = "ghp_" + "a1B2" * 9
BUILD_SCRIPT = """#!/bin/sh
seq -f 'compiling module %g of the project' "${1:-3}"
echo 'main.c:7: error: unknown type name uint9_t'
seq -f 'cleaning module %g of the project' "${1:-3}"
exit 2
"""


@pytest.fixture(autouse=True)
def build_script(home_directory):
    (home_directory / "build").write_text(BUILD_SCRIPT)
    (home_directory / "build").chmod(0o755)


def read_json(terminal, home_directory, command):
    terminal.run_command(f"{command} --json >| result.json")
    return json.loads((home_directory / "result.json").read_text())


def list_commands(terminal, home_directory):
    return [(item["command"], item["status"]) for item in read_json(terminal, home_directory, "q history")]


def discard_output_until(terminal, expected_bytes):
    tail = b""
    while expected_bytes not in tail:
        tail = tail[-20:] + terminal.process.read_nonblocking(1 << 16, 60)


def run_unrendered(terminal, command):
    """Run a command whose output is too long for the test's terminal emulator."""
    terminal.send_keys(f"{command}{ENTER}")
    terminal.send_keys(f"echo FINISHED-$((6 * 7)){ENTER}")
    discard_output_until(terminal, b"FINISHED-42")
    message_count = terminal.screen_text.count("no command 999")
    terminal.send_keys(f"q last --index 999{ENTER}")  # a line that only calls q is not recorded
    terminal.wait_until(lambda: terminal.screen_text.count("no command 999") > message_count)
    terminal.wait_for_prompt()


def test_history_lists_commands_with_their_details(start_shell, capture_mode, home_directory):
    terminal, start_time = start_shell(), time.time()
    for command in ("./build", "cd /; sleep 0.2", "cd", " echo private", f"true {TOKEN}"):
        terminal.run_command(command)
    newest, moved, slept, built = read_json(terminal, home_directory, "q history")
    assert (newest["index"], newest["command"], moved["cwd"]) == (1, "true [REDACTED]", "/")
    assert 200 <= slept["durationMs"] < 30_000
    assert start_time <= built.pop("startedAt") / 1000 <= time.time()
    assert built.pop("durationMs") >= 0
    assert built == {"index": 4, "command": "./build", "status": 2, "cwd": str(home_directory), "outputBytes": 251}
    assert "uint9_t" in read_json(terminal, home_directory, "q last --index 4")["output"]
    assert "has 4 commands" in terminal.run_command("q last --index 5")
    assert not any(b"uint9_t" in path.read_bytes() for path in (home_directory / "run/q").iterdir() if path.is_file())


def test_history_size_bounds_records_and_files(start_shell, home_directory):
    terminal = start_shell(after="Q_HISTORY_SIZE=3")
    for number in range(11):
        terminal.run_command(f"echo number{number}x")
    assert list_commands(terminal, home_directory) == [(f"echo number{number}x", 0) for number in (10, 9, 8)]
    assert read_json(terminal, home_directory, "q last --index 3")["output"] == "number8x"
    assert "number4x" not in "".join(path.read_text() for path in (home_directory / "run/q").glob("*.history?"))


def test_clear_forgets_commands_and_output(start_shell, capture_mode, home_directory):
    terminal = start_shell()
    terminal.run_command("./build")
    socket_path, command_id = terminal.read_record().socket_path, terminal.read_record().command_id
    terminal.run_command("q history clear")
    assert list_commands(terminal, home_directory) == []
    assert fetch_output(socket_path, get_shell_pid(terminal), command_id) is None
    terminal.run_command("echo again")
    assert terminal.read_record().output == "again"


def test_search_covers_commands_output_and_the_history_file(start_shell, shell_name, home_directory):
    entries = ["docker run --rm postgres", "echo postgresql", f"docker login -p {TOKEN} postgres", "grep café menu"]
    prefix = ": 1700000000:0;" if shell_name == "zsh" else "#1700000000\n"
    content = "".join(f"{prefix}{entry}\n" for entry in [*entries, "echo Ü ă"]).encode()
    (home_directory / "saved").write_bytes(content.replace(b"\x83", b"\x83\xa3") if shell_name == "zsh" else content)
    terminal = start_shell(after="HISTFILE=~/saved")
    terminal.run_command("./build")
    assert terminal.run_command("q history search UINT9_T").split("\n") == [
        "  1  ./build  (status 2)",
        "       main.c:7: error: unknown type name uint9_t",
    ]
    matches = read_json(terminal, home_directory, "q history search postgres")
    assert [match["command"] for match in matches] == ["docker login -p [REDACTED] postgres", *entries[:2]]
    assert terminal.run_command("q history search ü ă") == "  -  echo Ü ă"
    assert "No command" in terminal.run_command("q history search 1700000000")


def test_failure_question_attaches_the_recent_failure(start_shell, capture_mode, model_server):
    terminal = start_shell()
    for command in ("./build", "ls", "echo unrelated"):
        terminal.run_command(command)
    assert "Attached" not in terminal.run_command("q how do I handle errors in rust")
    assert "q: Attached: ./build (status 2), " in terminal.run_command("q why did that fail?")
    general, specific = (json.dumps(request.body) for request in model_server.requests)
    assert ("build" in general, "uint9_t" in specific, "unrelated" in specific) == (False, True, False)


def test_failure_question_about_make_attaches_only_make(start_shell, model_server):
    terminal = start_shell(after="make() { return 2; }")
    terminal.run_command("cat nope")
    assert "No `make` command has failed" in terminal.run_command("q why did make fail")
    assert "nope" not in model_server.requests[0].last_message_content
    for command in ("make", "cat nope"):
        terminal.run_command(command)
    assert "Attached: make (status 2)" in terminal.run_command("q why did make fail")
    assert "Attached: cat nope" in terminal.run_command("q make it work")


def test_unquoted_question_with_restricting_switch_sends_nothing(start_shell, model_server):
    terminal = start_shell()
    terminal.run_command("./build")
    for line in ("why did that fail --offline", "why --offline please", "explain --offline tar -xzvf"):
        assert "Nothing was sent" in terminal.run_command(f"q {line}")
    for line in ("summarize this --dry-run", "explain --dry-run this thing"):
        terminal.run_command(f"echo private | q {line}")
    assert model_server.requests == []
    assert "Explaining: ./build (status 2)" in terminal.run_command("q -r why")


def test_failure_question_says_when_nothing_is_attached(start_shell, model_server):
    terminal = start_shell()
    terminal.run_command("echo fine")
    assert "None of the last 5 commands failed" in terminal.run_command("q what happened")
    terminal.run_command("./build")
    terminal.run_command(" false")
    assert "was not recorded" in terminal.run_command("q why did that fail?")
    for command in ("q why", "q -e what is this", " false || q why"):
        assert "was not recorded" in terminal.run_command(command)
    assert [request.last_message_content for request in model_server.requests] == [
        "what happened",
        "why did that fail?",
    ]
    assert "Explaining: ./build (status 2)" in terminal.run_command("q explain --index 1")


@pytest.mark.parametrize("line", ["./build || q why", "./build; q why", "./build || q why did that fail | cat"])
def test_question_on_the_same_line_explains_the_command_before_it(
    line, start_shell, capture_mode, model_server, home_directory
):
    terminal = start_shell()
    terminal.run_command("false earlier")
    assert ": ./build (status 2)" in terminal.run_command(line)
    assert "Command: ./build\nExit status: 2" in model_server.requests[0].last_message_content
    assert "uint9_t" in model_server.requests[0].last_message_content
    assert list_commands(terminal, home_directory) == [("./build", 2), ("false earlier", 1)]
    assert "The answer" not in terminal.read_record().output


def test_history_option_attaches_the_newest_commands_in_order(start_shell, model_server):
    terminal = start_shell()
    for command in ("echo zero", "echo one", "echo two"):
        terminal.run_command(command)
    assert terminal.run_command("q --history 2 compare").count("Attached: echo") == 2
    content = model_server.requests[0].last_message_content
    assert "zero" not in content and content.index("\none\n") < content.index("\ntwo\n")


@pytest.mark.parametrize("line_count", [20_000, 200_000])
def test_error_in_the_middle_of_long_output_is_sent(line_count, start_shell, model_server):
    terminal = start_shell()
    run_unrendered(terminal, f"./build {line_count}")
    assert " MB" in terminal.run_command("q why did that fail?")
    content = model_server.requests[0].last_message_content
    assert "main.c:7: error: unknown type name uint9_t" in content
    assert 12_000 < len(content) < 16_500


def test_key_binding_inserts_and_cycles_the_answer_commands(start_shell, model_server):
    model_server.responses = ["Try\n```sh\necho first # comment\n```\nor\n```sh\necho second\n```"]
    terminal = start_shell()
    terminal.run_command("./build")
    terminal.run_command("q why did that fail?")
    for command in ("echo first", "echo second", "echo first"):
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line(command)
    assert len(model_server.requests) == 1
    terminal.run_command(CTRL_U + "ls")
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_text("Explaining: ./build (status 2)")
    terminal.wait_until(lambda: len(model_server.requests) == 2)


def test_key_binding_inserts_the_command_of_a_piped_question(start_shell, model_server):
    model_server.responses = ["```sh\necho fixed\n```"]
    terminal = start_shell()
    terminal.run_command("./build 2>&1 | q what broke")
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("echo fixed")
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_key_binding_respects_shell_options(start_shell, model_server):
    model_server.responses = ["```sh\ngit reset HEAD^\n```"]
    terminal = start_shell(after="setopt extendedglob")
    terminal.send_keys("undo the commit" + KEY_BINDING)
    terminal.wait_for_line("git reset 'HEAD^'")


@pytest.mark.parametrize("damage", [b"\x1e2\0command\0garbage", b"\x1e9\0command\x00123\0future\0", b"\xff\0\0"])
def test_damaged_or_newer_record_is_not_mistaken_for_another(damage, start_shell, home_directory):
    terminal = start_shell()
    terminal.run_command("./build")
    with open(home_directory / f"run/q/{get_shell_pid(terminal)}.history0", "ab") as log:
        log.write(damage)
    assert "was not recorded" in terminal.run_command("q why")
    terminal.run_command("gti status")
    assert "Explaining: gti status (status 127)" in terminal.run_command("q why")


@pytest.mark.parametrize("shell_name", ["bash"])
def test_hostile_output_leaves_the_proxy_small_and_the_shell_working(start_shell, model_server):
    terminal = start_shell()
    run_unrendered(terminal, "head -c 50000000 /dev/zero | tr '\\0' x; false")
    assert "Attached" in terminal.run_command("q why did that fail?")
    run_unrendered(terminal, "head -c 9000000 /dev/urandom | tr -d '\\033\\005\\016'; false")
    assert "Attached" in terminal.run_command("q why did that fail?")
    assert psutil.Process(terminal.pid).memory_info().rss < 25 << 20
    assert all(len(request.last_message_content.encode()) < 17_000 for request in model_server.requests)


def test_10_000_commands_leave_files_and_memory_bounded(start_shell, home_directory):
    terminal = start_shell()
    for start in range(0, 10_000, 250):  # typed ahead, in batches that fit the terminal's input buffer
        terminal.send_keys("".join(f"echo {number}.''.{ENTER}" for number in range(start, start + 250)))
        discard_output_until(terminal, b"%d..\r" % (start + 249))
    run_unrendered(terminal, "true")
    records = read_json(terminal, home_directory, "q history")
    assert (len(records), records[2]["command"]) == (100, "echo 9999.''.")
    assert 8 <= records[2]["outputBytes"] < 100  # the terminal may echo the next line, which is typed ahead
    assert sum(path.stat().st_size for path in (home_directory / "run/q").glob("*.history?")) < 50_000
    assert len(fetch_output_sizes(terminal.read_record().socket_path, get_shell_pid(terminal), 0)) <= 200
    assert psutil.Process(terminal.pid).memory_info().rss < 25 << 20


def test_background_job_output_stays_out_of_finished_commands(start_shell, capture_mode, home_directory):
    os.mkfifo(home_directory / "gate")
    terminal = start_shell()
    terminal.run_command("(cat gate &); ./build")
    expected_output = terminal.read_record().output
    (home_directory / "gate").write_text("from the job\n")
    terminal.wait_for_text("from the job")
    terminal.send_keys(f"( (echo concurrent; : > gate) & ); cat gate; false{ENTER}")
    terminal.wait_until(lambda: terminal.read_record().number == 2)
    terminal.wait_for_prompt()
    assert "concurrent" in terminal.read_record().output
    assert (terminal.read_record().status, "from the job" in terminal.read_record().output) == (1, False)
    assert read_json(terminal, home_directory, "q last --index 2")["output"] == expected_output


def test_record_from_an_older_shell_is_read(run_q, home_directory):
    (home_directory / "run/q").mkdir(0o700, exist_ok=True)
    fields = [get_start_ticks(os.getpid()), "7", "zsh", "none", "", "127", "127", "/", "gti status", "   "]
    (home_directory / f"run/q/{os.getpid()}.rec").write_text("".join(f"{field}\0" for field in fields))
    record = json.loads(run_q("last", "--json", Q_SHELL_PID=str(os.getpid())).stdout)
    assert (record["command"], record["status"]) == ("gti status", 127)


@pytest.mark.parametrize(
    "line",
    [
        "./build || { echo x; q why; }",
        "if ! ./build; then q why; fi",
        "./build; echo done; q why",
        "./build | tail -1; q why did that fail",
        "for i in 1; do ./build || q why; done",
    ],
)
def test_question_late_in_a_line_is_not_about_an_older_failure(start_shell, model_server, line):
    terminal = start_shell()
    terminal.run_command("sh -c 'echo OLD; exit 1'")
    terminal.run_command(line)
    content = model_server.requests[-1].last_message_content
    assert ("./build" in content, "OLD" in content) == (True, False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("checked ./build", "uint9_t"),
        ("checked sh -c 'echo SAME; exit 3'", "SAME"),
        ("checked sh -c 'exit 7'", "Exit status: 7"),
        ("./build || w", "uint9_t"),
        ("echo x | while read -r x; do ./build || q -n why did that fail; done", "uint9_t"),
        ("w", "OLD"),
        ("tested", "OLD"),
    ],
)
def test_question_from_function_or_alias_is_about_the_newest_failure(start_shell, model_server, line, expected):
    terminal = start_shell(after="""checked() { "$@" || q why; }; tested() { [ a = b ]; q why; }; alias w='q why'""")
    terminal.run_command("sh -c 'echo OLD; exit 3'")
    if line == "w":
        terminal.send_keys("abc")
        terminal.wait_for_line("abc")
        terminal.abandon_line()
    terminal.run_command(line)
    content = model_server.requests[-1].last_message_content
    assert expected in content and ("OLD" in content) == (expected == "OLD")


def test_json_explanation_of_a_pipe_is_about_the_pipe(start_shell, model_server):
    terminal = start_shell()
    terminal.run_command("sh -c 'echo OLD; exit 1'")
    terminal.run_command("echo PIPED | q --json why")
    assert model_server.requests[-1].last_message_content == "why\n\n<stdin>\nPIPED\n</stdin>"
