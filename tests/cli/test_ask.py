import json
import re
import signal
import subprocess
import threading

import pytest

from tests.support.programs import BIN_DIRECTORY, require_program
from tests.support.server import CHAT_END, MockResponse, create_error_response, encode_chat_text, encode_sse_events

TOKEN = "ghp_" + "a1B2" * 9


def start_q(env, *arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([BIN_DIRECTORY / "q", *arguments], env=env, start_new_session=True, **options)


def test_piped_stdout_gets_only_sanitized_answer(run_q, model_server, home_directory):
    model_server.default_response = "# Title\n**bold** \x1b[31mred\x1b]0;title\x07"
    result = run_q("-s", "Be terse.", "what", "is", "this?", SHELL="/bin/zsh")
    assert (result.returncode, result.stdout, result.stderr) == (0, "# Title\n**bold** red\n", "")
    system, question = model_server.requests[0].body["messages"]
    assert question == {"role": "user", "content": "what is this?"}
    assert re.search(rf"(?s)briefly.*Be terse\..*OS: \w.*Shell: zsh\nDirectory: {home_directory}\n", system["content"])


def test_question_is_words_or_stdin_or_both(run_q, model_server):
    run_q("count", stdin="a\n")
    run_q(stdin="b\n")
    run_q("why", stdin="c\n")
    both, alone, why = (request.last_message_content for request in model_server.requests)
    assert (both, why) == ("count\n\n<stdin>\na\n</stdin>", "why\n\n<stdin>\nc\n</stdin>")
    assert alone.endswith("<stdin>\nb\n</stdin>")
    assert run_q().returncode == 2


@pytest.mark.parametrize(
    ("stdin_bytes", "expected_text"),
    [
        (b"caf\xe9 \x96 ok", "caf\ufffd \ufffd ok"),
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "one\ntwo"),
        (b"a log with one stray\0 NUL in it", "a log with one stray NUL in it"),
        (b"\x1b[31mred\x1b[0m", "red"),
    ],
)
def test_stdin_text_is_normalized(stdin_bytes, expected_text, run_q, model_server):
    assert run_q(b"sum\xff", stdin=stdin_bytes).returncode == 0
    assert model_server.requests[0].last_message_content == f"sum\ufffd\n\n<stdin>\n{expected_text}\n</stdin>"


def test_binary_and_unbounded_stdin_are_rejected(run_script, model_server):
    result = run_script("gzip -c /bin/ls | q what is this; echo $?; yes | q sum up; echo $?")
    assert (result.stdout, model_server.requests) == ("1\n1\n", [])
    assert "binary" in result.stderr
    assert "256 MB" in result.stderr


def test_large_stdin_is_truncated(run_script, model_server):
    result = run_script("{ seq 2000000; echo 'error: the needle'; seq 2000001 4000000; } | q sum up")
    sent_text = model_server.requests[0].last_message_content
    assert len(sent_text) < 101_000
    assert all(part in sent_text for part in ("\n1\n2\n", "\nerror: the needle\n", "\n4000000\n"))
    assert "Reduced stdin" in result.stderr


def test_slow_stdin_is_awaited_with_notice(user_env, model_server):
    with start_q(user_env, "hi", stdin=subprocess.PIPE) as process:
        assert b"-n" in process.stderr.readline()
        process.communicate(b"late\n")
    assert "late" in model_server.requests[0].last_message_content


def test_no_stdin_option_reads_no_bytes(run_script, model_server):
    run_script("seq 3 | while read x; do q -n about $x; done")
    assert [request.last_message_content for request in model_server.requests] == ["about 1", "about 2", "about 3"]


def test_closed_stdout_exits_silently(user_env, model_server):
    is_closed, never_set = threading.Event(), threading.Event()
    model_server.default_response = MockResponse(
        [encode_chat_text("one\n"), is_closed, encode_chat_text("two\n"), never_set]
    )
    with start_q(user_env, "story") as process:
        assert process.stdout.readline() == b"one\n"
        process.stdout.close()
        is_closed.set()
        assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_interrupt_exits_130_without_traceback(options, user_env, model_server):
    model_server.default_response = MockResponse([threading.Event()])
    with start_q(user_env, "-d", *options, "hi") as process:
        assert any(b"HTTP 200" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")
        assert not options or json.load(process.stdout)["error"] == "Interrupted."


def test_interrupt_in_finalizer_is_reraised(run_q, model_server, home_directory):
    (home_directory / "sitecustomize.py").write_text(
        "import sys\n"
        "class Interrupted:\n"
        "    def __del__(self): raise KeyboardInterrupt\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'httpx' and Interrupted())\n"
    )
    model_server.default_response = MockResponse([threading.Event()])
    result = run_q("hi", PYTHONPATH=str(home_directory), Q_DAEMON="off")
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_code_mode_prints_only_code_and_warns_if_destructive(run_q, model_server):
    model_server.default_response = "Sure:\n```sh\nrm -rf build\n```\nDone."
    result = run_q("-c", "clean up")
    assert result.stdout == "rm -rf build\n"
    assert "destructive" in result.stderr


def test_destructive_check_uses_client_home_directory(run_q, model_server, home_directory):
    (home_directory / "notes").write_text("precious")
    model_server.default_response = "```sh\necho x > ~/notes\n```"
    assert "overwrites" in run_q("-c", "write x", cwd="/").stderr


@pytest.mark.parametrize("reply", ["I can't do that. Try `reboot`.", "Sorry, no.", "```sh\n# No command can.\n```"])
def test_code_mode_rejects_refusal(reply, run_q, model_server):
    model_server.default_response = reply
    result = run_q("-c", "make tea")
    assert (result.returncode, result.stdout) == (1, "")
    assert "gave no command" in result.stderr


def test_code_mode_rejects_truncated_command(run_q, model_server):
    model_server.default_response = MockResponse(
        [encode_chat_text("rm -rf /tmp"), *encode_sse_events({"choices": [{"finish_reason": "length"}]})]
    )
    result = run_q("-c", "clean up")
    assert (result.returncode, result.stdout) == (1, "")
    assert "length limit" in run_q("clean up").stderr


def test_json_output_is_one_object_on_any_error(run_q, model_server, config_path):
    assert json.loads(run_q("hi", "--json").stdout) == {
        "answer": "The answer.",
        "error": None,
        "model": "test-model",
        "provider": "local",
        "routedVia": "llm",
        "toolCalls": [],
        "citations": [],
        "usage": {"inputTokens": 11, "outputTokens": 7},
    }
    model_server.default_response = create_error_response(400, "no")
    failures = [
        run_q("--format", "json", "hi"),
        run_q("--json", "--bogus"),
        run_q("--json"),
        run_q("--json", "x", stdin=b"\0"),
    ]
    failures += [run_q("explain", "--json"), run_q("last", "--json"), run_q("--format=json", "--bogus")]
    config_path.write_text("{")
    failures += [run_q("--json", "hi"), run_q("--json", "-l")]
    assert all(result.returncode and json.loads(result.stdout)["error"] for result in failures)


def test_dry_run_prints_exact_request(run_q, model_server):
    dry_run = json.loads(run_q("--dry-run", "hi", stdin=f"token {TOKEN}").stdout)
    assert model_server.requests == []
    run_q("hi", stdin=f"token {TOKEN}")
    assert (dry_run["url"], dry_run["body"]) == (
        model_server.url + model_server.requests[0].path,
        model_server.requests[0].body,
    )


def test_secrets_are_not_sent_stored_or_logged(run_script, model_server, user_env, home_directory):
    user_env["Q_API_KEY"] = "the-providers-key"
    model_server.default_response = MockResponse([encode_chat_text(f"It is {TOKEN}"), CHAT_END])
    result = run_script(f"env | grep Q_API | q -d is {TOKEN} valid >/dev/null; q --no-redact and {TOKEN} >/dev/null")
    first, second = model_server.requests
    assert first.last_message_content == "is [REDACTED] valid\n\n<stdin>\nQ_API_KEY=[REDACTED]\n</stdin>"
    assert second.last_message_content == f"and {TOKEN}"
    assert "Redacted 2 secrets" in result.stderr
    written_bytes = result.stderr.encode() + b"".join(
        path.read_bytes() for path in home_directory.rglob("*") if path.is_file()
    )
    assert b"valid" in written_bytes
    assert TOKEN.encode() not in written_bytes
    assert b"the-providers-key" not in written_bytes


@pytest.mark.parametrize("arguments", [["-V"], ["-l"], ["-lp"], ["explain", "--offline", "--command", "gti status"]])
def test_offline_commands_do_not_import_httpx(arguments, run_q, model_server):
    result = run_q(*arguments, PYTHONPROFILEIMPORTTIME="1", Q_DAEMON="off")
    assert result.returncode == 0
    assert " q.cli.parser" in result.stderr
    assert not re.search(r" (httpx|keyring|prompt_toolkit)\b", result.stderr)


def test_missing_api_key_uses_manual_page_or_prints_hint(run_q):
    require_program("man")
    manual = run_q("what", "does", "tar", "-xzvf", "do")
    assert manual.returncode == 0
    assert "--gzip" in manual.stdout
    other = run_q("what", "is", "love")
    assert (other.returncode, other.stdout, other.stderr.count("\n")) == (1, "", 2)
    assert "q setup" in other.stderr


def test_question_works_with_deleted_directory_and_closed_streams(run_script, model_server):
    assert run_script("mkdir gone; cd gone; rmdir ../gone; q hi <&- 2>&-").stdout == "The answer.\n"


@pytest.mark.parametrize(
    ("command_line", "module_pattern"),
    [
        ("role list", "q.core.text|q.core.files|typing"),
        ("init zsh", "subprocess|typing"),
        ("feature list", "typing|q.redaction|q.models"),
        ("config list", "q.redaction|q.models.resolver"),
        ("-l", "q.models.resolver"),
    ],
)
def test_small_command_omits_unneeded_imports(command_line, module_pattern, run_q):
    result = run_q(*command_line.split(), PYTHONPROFILEIMPORTTIME="1", Q_DAEMON="off")
    assert (result.returncode, " q.cli.parser" in result.stderr) == (0, True)
    assert not re.search(rf"\| +({module_pattern})$", result.stderr, re.M)
