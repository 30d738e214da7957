"""Input from pipes, and from files that -f names."""

import base64
import fcntl
import gzip
import json
import os
import struct
import subprocess
import sys
import termios
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from q.cli.input_decoder import MAX_COUNTED_BYTES, InputDecoder
from q.cli.path_expansion import MAX_FILES
from q.core import limits
from tests.support.linux import linux_only
from tests.support.programs import BIN_DIRECTORY, require_program
from tests.support.setup_dialog import complete_dialog
from tests.support.terminal import Pty, open_shell

LOG = "Größe 文件 😀\r\nerror: disk full\r\n"
MEDIA = {
    "image/png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "image/jpeg": b"\xff\xd8\xff\xe0\0\x10JFIF\0",
    "image/gif": b"GIF89a\1\0\1\0",
    "image/webp": b"RIFF\x1a\0\0\0WEBPVP8L",
    "application/pdf": b"%PDF-1.4\n1 0 obj\n",
}


def get_sent_content(server):
    (request,) = server.requests
    return request.last_message_content


def wait_until_drained(pipe):
    deadline = time.monotonic() + 30
    while struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]:
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_byte_order_mark_and_crlf_are_normalized(run_q, model_server, home_directory, encoding):
    (home_directory / "log").write_bytes(f"\ufeff{LOG}".encode(encoding))
    run_q("-f", "log", "sum up", stdin=(home_directory / "log").read_bytes())
    assert get_sent_content(model_server).count("\nGröße 文件 😀\nerror: disk full\n</") == 2


@pytest.mark.parametrize(
    ("stdin_bytes", "expected_text"),
    [
        (b"get 1%\rget 50%\r\x1b[Kget 99%\r\x1b[Kget 100%\r\ndone", "get 1%\nget 50%\nget 99%\nget 100%\ndone"),
        (b"error: no route\rretrying 5%", "error: no route\nretrying 5%"),
        (b"1,2\r3,4\r", "1,2\n3,4"),
        (
            b"./docs/a long name of a file\0./docs/another long name\0",
            "./docs/a long name of a file\n./docs/another long name",
        ),
        ("сервер".encode("cp1251") + b" ok", "\ufffd" * 6 + " ok"),
        (b"GIF is a format", "GIF is a format"),
    ],
)
def test_stdin_text_is_normalized(run_q, model_server, stdin_bytes, expected_text):
    run_q("sum up", stdin=stdin_bytes)
    assert f"<stdin>\n{expected_text}\n</stdin>" in get_sent_content(model_server)


@pytest.mark.parametrize("stdin_bytes", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_empty_stdin_without_terminal_is_ignored(run_q, model_server, stdin_bytes):
    assert run_q(stdin=stdin_bytes).returncode == 2
    run_q("hello", stdin=stdin_bytes)
    assert get_sent_content(model_server) == "hello"


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(b"text", mtime=0),
        LOG.encode("utf-16-le"),
        LOG.encode("utf-32"),
        bytes(range(1, 256)),
        b"RIFF\0\0\0\0WAVE",
    ],
)
def test_unsupported_binary_is_rejected(run_q, model_server, data):
    result = run_q("what is this", stdin=data)
    assert (result.returncode, model_server.requests, result.stderr.count("\n")) == (1, [], 1)
    assert "binary" in result.stderr


def test_error_in_middle_of_long_line_is_sent(run_q, model_server):
    half = b"word " * 5_000_000
    result = run_q("sum up", stdin=b"first " + half + b"FATAL: out of inodes " + half + b"last")
    assert "Reduced stdin" in result.stderr
    assert all(part in get_sent_content(model_server) for part in ("first word", "FATAL: out of inodes", "word last"))
    assert len(get_sent_content(model_server)) < limits.MAX_ATTACHMENT_BYTES


@pytest.mark.parametrize("is_blocking", [True, False])
def test_stdin_delivered_byte_by_byte_is_decoded(user_env, home_directory, model_server, is_blocking):
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, is_blocking)
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with (
        subprocess.Popen(
            [BIN_DIRECTORY / "q", "sum up"], env=user_env, cwd=home_directory, stdin=read_descriptor, **options
        ),
        open(write_descriptor, "wb", 0) as pipe,
    ):
        for byte in LOG.encode("utf-16"):
            pipe.write(bytes([byte]))
            wait_until_drained(read_descriptor)
    assert os.get_blocking(read_descriptor) == is_blocking
    os.close(read_descriptor)
    assert "Größe 文件 😀\nerror: disk full" in get_sent_content(model_server)


def test_non_ascii_input_works_in_c_locale(run_q, model_server, home_directory):
    (home_directory / "größe.txt").write_text(LOG)
    model_server.default_response = "文件"
    result = run_q("-f", "größe.txt", "wie groß", stdin=LOG, LC_ALL="C", LANG="C")
    assert result.stdout == "文件\n"
    assert all(part in get_sent_content(model_server) for part in ("wie groß", "größe.txt", "文件 😀"))


def test_file_with_no_stdin_option_does_not_read_stdin(run_script, model_server, home_directory):
    (home_directory / "a").write_text("alpha")
    run_script("seq 3 | while read x; do q -n --no-context -f a about $x; done")
    assert [request.last_message_content.split("\n")[0] for request in model_server.requests] == [
        "about 1",
        "about 2",
        "about 3",
    ]


@pytest.mark.parametrize(("media_type", "data"), MEDIA.items())
def test_media_type_is_detected_by_content(run_q, model_server, home_directory, media_type, data):
    (home_directory / "wrong.txt").write_bytes(data)
    run_q("-m", "anthropic/any", "-f", "wrong.txt", "what is it", stdin=data, ANTHROPIC_API_KEY="key")
    sources = [part.get("source") for part in model_server.requests[0].body["messages"][-1]["content"]]
    assert sources.count({"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}) == 2


@pytest.mark.parametrize(
    ("patterns", "expected_names"),
    [
        (["*.py"], {"a.py", "[b].py"}),
        (["**/*.py", "a.py"], {"a.py", "[b].py", "src/deep/c.py"}),
        (["src/*"], {"src/b.txt"}),
        (["~/src/*/?.py"], {"src/deep/c.py"}),
        (["~/a.py"], {"a.py"}),
        (["[b].py"], {"[b].py"}),
    ],
)
def test_glob_attaches_matching_files(run_q, model_server, home_directory, patterns, expected_names):
    for name in ("a.py", "[b].py", ".hidden.py", "src/b.txt", "src/deep/c.py"):
        (home_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (home_directory / name).write_text(f"holds {name}")
    run_q(*(f"--file={pattern}" for pattern in patterns), "compare them")
    assert sorted(
        line[6:] for line in get_sent_content(model_server).split("\n") if line.startswith("holds ")
    ) == sorted(expected_names)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_file_option_accepts_process_substitution_and_stdin(run_script, model_server, shell):
    run_script("echo three | q -f <(echo one) -f <(sleep 0.1; echo two) -f - compare them", shell)
    assert all(f"\n{word}\n" in get_sent_content(model_server) for word in ("one", "two", "three"))


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_glob_typed_at_prompt_attaches_every_match(shell, user_env, model_server, home_directory):
    names = ("Makefile", "a.py", "notes.md")
    (home_directory / "work").mkdir()
    for name in names:
        (home_directory / "work" / name).write_text(f"holds {name}")
    with open_shell(shell, user_env) as terminal:
        terminal.run_command("cd work")
        for pattern, expected_names in (("*", names), ("*.{py,md}", names[1:])):
            assert terminal.run_command(f"q -r -f {pattern} what's missing?") == "The answer."
            sent_lines = model_server.requests.pop().last_message_content.split("\n")
            assert (sent_lines[0], *(line[6:] for line in sent_lines if line.startswith("holds "))) == (
                "what's missing?",
                *expected_names,
            )


def test_why_accepts_piped_image(run_q, model_server):
    assert run_q("why", stdin=MEDIA["image/png"]).returncode == 0
    assert "image_url" in [part["type"] for part in model_server.requests[0].last_message_content]


def test_silent_named_pipe_prints_notice(user_env, home_directory, model_server):
    os.mkfifo(home_directory / "fifo")
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [BIN_DIRECTORY / "q", "-f", "fifo", "sum up"], env=user_env, cwd=home_directory, **options
    ) as process:
        assert b"Waiting for the end of fifo" in process.stderr.readline()
        (home_directory / "fifo").write_text("late")
    assert "\nlate\n" in get_sent_content(model_server)


@pytest.mark.parametrize(
    ("setup", "name", "expected_message"),
    [
        (":", "gone.txt", "Cannot read gone.txt: No such file"),
        (":", "", "empty name"),
        (":", "*.nothing", "No file matches *.nothing"),
        ("mkdir d", "d", "d has no text files"),
        ("ln -s loop loop", "loop", "Cannot read loop: Too many levels"),
        ("echo x | gzip > a.png", "a.png", "a.png is binary"),
        (":", "/dev/zero", "/dev/zero is binary"),
        (f"touch f{{0..{MAX_FILES}}}", "f*", f"more than {MAX_FILES} files"),
        ("truncate -s 257M big", "big", "big is larger than 256 MB"),
        ("printf %s %PDF-1.4 | tee a.pdf > b.pdf; truncate -s 11M ?.pdf", "*.pdf", "b.pdf is too large"),
        (":", "a\n\x1b[2Jb", "No file matches a\\n\\x1b[2Jb"),
    ],
)
def test_invalid_attachment_is_reported_and_nothing_is_sent(
    run_q, run_script, model_server, setup, name, expected_message
):
    run_script(setup)
    result = run_q("--json", "-f", name, "sum up")
    assert (result.returncode, model_server.requests, result.stderr.count("\n")) == (1, [], 1)
    assert expected_message in result.stderr
    assert expected_message in json.loads(result.stdout)["error"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads anything")
def test_unreadable_file_is_reported(run_q, model_server, home_directory):
    (home_directory / "locked").touch(0)
    assert "Cannot read locked: Permission denied" in run_q("-f", "locked", "sum up").stderr


@linux_only("a file name that is not UTF-8")
def test_unusual_file_names_are_escaped(run_q, model_server, home_directory):
    for name in ('$(touch ran)">.odd', "a\nb\x1b[2J.odd", "\udcff.odd", "-n.odd"):
        (home_directory / name).write_text("x" * 30_000)
    result = run_q("-f", "*.odd", "sum up")
    assert get_sent_content(model_server).count('.odd">\nx') == 4
    assert (get_sent_content(model_server) + result.stderr).replace("\n", "").isprintable()
    assert not (home_directory / "ran").exists()


def test_input_reader_imports_no_slow_module():
    program = "import sys; from q.cli import input_reader; from q.core.environment import Environment\n"
    program += "input_reader.read_attachments(Environment({}, '/', 0), [], True, 'utf-8', 1000)\n"
    program += "print(*{'re', 'typing', 'pathlib', 'collections'} & sys.modules.keys())"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-S", "-c", program], input=b"text", env=paths) == b"\n"


def test_blank_stdin_without_words_is_usage_error(run_q, model_server):
    assert (run_q(stdin=" \n").returncode, model_server.requests) == (2, [])


def run_on_terminal(script, user_env):
    """Run `script` in bash on a pty, and return its exit status and the screen's words."""
    with Pty([require_program("bash"), "-c", f"cd; {script}"], user_env) as terminal:
        return complete_dialog(terminal), " ".join(terminal.screen_text.split())


@pytest.mark.parametrize(
    "script",
    [
        "true | q write a commit message",
        "echo | q write a commit message",
        "message=$(true | q -c write a commit message)",
        "true | q write a commit message > message.txt",
        ": > empty; q sum up < empty",
        "true | q --json sum up",
        "true | q chat",
        "true | q",
    ],
)
def test_empty_stdin_on_terminal_is_error(script, user_env, model_server):
    status, screen_text = run_on_terminal(script, user_env)
    assert (status, model_server.requests) == (1, [])
    assert all(text in screen_text for text in ("stdin was empty", "2>&1", "-n"))


@pytest.mark.parametrize(
    "script", ["true | q -n sum up", "q sum up < /dev/null", "echo a > a; true | q -f a sum up", "echo a | q sum up"]
)
def test_skipped_or_nonempty_stdin_on_terminal_is_accepted(script, user_env, model_server):
    assert (run_on_terminal(script, user_env)[0], len(model_server.requests)) == (0, 1)


@pytest.mark.parametrize(
    ("options", "data", "expected_count"),
    [
        ([], b"M\xfcller \xa312\n", "2 invalid bytes for UTF-8"),
        ([], b"cut \xf0\x9f\x98", "3 invalid bytes"),
        ([], "\ufffd is valid ".encode() + b"\xff", "1 invalid byte "),
        ([], b"caf\xe9 au lait\n" * 40_000, "40,000 invalid bytes"),
        ([], "odd".encode("utf-16") + b"x", "1 invalid byte for UTF-16"),
        (["--encoding", "shift_jis"], b"cut \x82", "1 invalid byte for SHIFT_JIS"),
    ],
    ids=["latin1", "truncated", "replacement-character", "many-blocks", "utf-16", "named-encoding"],
)
def test_invalid_bytes_are_counted_for_each_input(options, data, expected_count, run_q, model_server, home_directory):
    (home_directory / "old.txt").write_bytes(data)
    result = run_q(*options, "-f", "old.txt", "what is this", stdin=data)
    assert (result.returncode, result.stderr.count("--encoding")) == (0, 2)
    assert all(f"{name} has {expected_count}" in result.stderr for name in ("old.txt", "The input"))


@given(st.lists(st.lists(st.sampled_from(b"a\x80\x98\x9f\xa0\xbd\xbf\xc3\xe2\xed\xef\xf0\xff")).map(bytes)))
def test_decoded_text_and_invalid_byte_count_do_not_depend_on_block_boundaries(blocks):
    decoder, data = InputDecoder("utf-8"), b"".join([b"start", *blocks])
    assert b"".join(decoder.convert_to_utf8(iter([b"start", *blocks]))).decode() == data.decode(errors="replace")
    assert decoder.invalid_byte_count == len(data) - len(data.decode(errors="ignore").encode())


@pytest.mark.parametrize(("byte_count", "expected"), [(1_000_000, "has 1,000,000"), (3_000_000, "more than 1,000,000")])
def test_notice_gives_lower_bound_for_many_invalid_bytes(byte_count, expected, run_q, model_server, home_directory):
    (home_directory / "log").write_bytes(b"some text \xe9\xe9\xe9\xe9\n" * (byte_count // 4))
    assert f"{expected} invalid bytes" in run_q("-f", str(home_directory / "log"), "why").stderr


def test_character_across_blocks_survives_the_end_of_counting():
    blocks = [b"\xff" * (MAX_COUNTED_BYTES + 1) + b" caf\xc3", b"\xa9 ", b"\xff caf\xc3", b"\xa9"]
    converted_data = b"".join(InputDecoder("utf-8").convert_to_utf8(iter(blocks)))
    assert converted_data.decode(errors="replace") == b"".join(blocks).decode(errors="replace")


@pytest.mark.parametrize("max_input", ["16KB", "5MB"])
def test_text_after_many_invalid_bytes_is_decoded_and_redacted(max_input, run_q, model_server):
    half = b"some text \xe9\xe9\xe9\xe9\n" * 300_000
    signal = "FATAL: café ".encode() + b"\xff\xc2\x9b2J password=Zq8Xv3Lm9Tb2\n"
    assert run_q("--max-input", max_input, "why", stdin=half + signal + half[:600_000]).returncode == 0
    assert "FATAL: café \ufffd password=[REDACTED]\n" in get_sent_content(model_server)


@pytest.mark.parametrize(("file_count", "notice_count"), [(3, 3), (4, 1), (40, 1)])
def test_many_reduced_files_share_one_notice(file_count, notice_count, run_q, model_server, home_directory):
    (home_directory / "logs").mkdir()
    (home_directory / "logs/short.log").write_text("one line\n")
    for index in range(file_count):
        (home_directory / f"logs/{index}.log").write_text("request served\n" * 1000)
    result = run_q("--json", "--max-input", "16KB", "-f", "logs", "sum up")
    assert result.stderr.count("Reduced") == notice_count
    assert (f"{file_count} attachments" in result.stderr) == (notice_count == 1)
    reduced_names = {reduction["name"] for reduction in json.loads(result.stdout)["truncated"]}
    assert reduced_names == {f"logs/{index}.log" for index in range(file_count)}


def test_valid_replacement_character_prints_no_notice(run_q, model_server):
    assert run_q("what is this", stdin="a \ufffd b").stderr == ""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("latin1", "Müller £12"),
        ("Latin-1", "Müller £12"),
        ("windows-1251", "сервер"),
        ("shift_jis", "文件"),
        ("utf-16le", "Größe 😀"),
        ("cp850", "Größe"),
    ],
)
def test_encoding_option_decodes_stdin_and_files(name, text, run_q, model_server, home_directory):
    (home_directory / "old.txt").write_bytes(text.encode(name))
    result = run_q("--encoding", name, "-f", "old.txt", "what is this", stdin=text.encode(name))
    assert (result.stderr, get_sent_content(model_server).count(f"\n{text}\n")) == ("", 2)


@pytest.mark.parametrize("command", [["why"], ["explain", "--command", "./report"]])
def test_encoding_option_applies_to_explain(command, run_q, model_server):
    run_q(*command, "--encoding", "latin1", stdin=b"M\xfcller failed")
    assert "Müller failed" in get_sent_content(model_server)


def test_byte_order_mark_overrides_encoding_option(run_q, model_server):
    run_q("--encoding", "latin1", "what is this", stdin="Größe".encode("utf-8-sig"))
    assert "\nGröße\n" in get_sent_content(model_server)


@pytest.mark.parametrize(
    ("command", "name"),
    [("ask", "klingon"), ("ask", "base64"), ("ask", "idna"), ("ask", ""), ("explain", "klingon"), ("chat", "\udcff")],
)
def test_unknown_encoding_is_usage_error(command, name, run_q, model_server):
    result = run_q(command, "--encoding", name, stdin="text")
    assert (result.returncode, model_server.requests) == (2, [])
    assert "Invalid --encoding" in result.stderr
