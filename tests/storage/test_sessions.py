import json
import os
import random

import pytest
from wcwidth import wcswidth

from q.core.environment import Environment
from q.core.messages import MediaFile, Message, ToolCall, ToolResult
from q.platform.process_identity import find_current_shell
from q.storage import sessions
from q.storage.conversation import Conversation
from tests.conftest import run_detached
from tests.support.programs import BIN_DIRECTORY
from tests.support.stored_conversations import (
    create_conversation,
    create_saved_session,
    create_turn,
    find_traces,
    get_permission_prefix,
    write_legacy_session,
)
from tests.support.terminal import Pty

LEGACY_SESSION_ID = "20260314-091502-7f3a"
TURNS_BY_NAME = {
    "plain": [
        create_turn("How do I list Docker volumes?", "Use volume ls."),
        create_turn("and in Kubernetes", "kubectl get pv"),
    ],
    "accents": [create_turn("Un café à Zürich, Straße in Łódź", "ПРИВЕТ Ελλάδα")],
    "cjk": [create_turn("我想去東京タワー看看", "서울에서 만나요")],
    "syntax": [create_turn('c++ says "a* NEAR b" OR NOT text:x -rf 100% 🎉', "what’s (that)")],
    "boundaries": [create_turn("x1abc 01234 foo_bar a? [x] c + + - rf", "z" * 60_000)],
}


def search_session_ids(storage_env, words):
    return [session_id for session_id, *_ in sessions.search_sessions(storage_env, words).sessions]


def test_search_matches_literal_words_in_any_case_accent_or_script(storage_env):
    names_by_id = {create_saved_session(storage_env, *turns): name for name, turns in TURNS_BY_NAME.items()}
    for name, searches in {
        "plain": ["docker", "KUBERNETES docker", "kube", "volumes?"],
        "accents": ["cafe", "CAFÉ zurich", "cafe\u0301", "strasse", "lodz", "привет", "ελλαδα"],
        "cjk": ["東京", "京", "東京タワー", "ﾀﾜｰ", "서울"],
        "syntax": ["c++", '"a*', "NEAR", "OR NOT", "text:x", "-rf", "%", "🎉", "what's", "(that)", '"'],
        None: [
            *("docker cafe", "docker OR cafe", "京東", "d*", "b_", "^", "c--", "role", "text/plain", "\u0301"),
            *("abc", "234", "ocker", "dc", "ивет", "x1", "[a-z]"),
        ],
        "boundaries": ["x1abc", "bar", "foo_bar", "_", "[x]", "a?", "z" * 60_000],
    }.items():
        for words in searches:
            assert [names_by_id[session_id] for session_id in search_session_ids(storage_env, words)] == (
                [name] if name else []
            ), words


def test_search_accepts_thousands_of_words(storage_env):
    words = " ".join(f"word{number}" for number in range(2000))
    session_id = create_saved_session(storage_env, create_turn(words))
    assert search_session_ids(storage_env, words) == [session_id]
    assert search_session_ids(storage_env, f"{words} absent") == []


def test_search_snippet_shows_original_text(storage_env, run_q):
    create_saved_session(storage_env, create_turn("start", "Maße " * 200 + "the Café is open " + "filler " * 200))
    assert "the Café is open" in run_q("sessions", "search", "cafe").stdout
    empty_result = run_q("sessions", "search", "absent")
    assert (empty_result.stdout, "No saved session" in empty_result.stderr) == ("", True)


def test_search_excludes_replaced_and_unsaved_turns(storage_env):
    session_id = create_saved_session(storage_env, create_turn("question", "first"))
    create_conversation(storage_env, 2).save_turn(create_turn("second"), "m", 20)
    assert (search_session_ids(storage_env, "first"), search_session_ids(storage_env, "second")) == ([session_id], [])
    create_conversation(storage_env).save_turn(create_turn("question", "second"), "m", 20, replacing=True)
    assert (search_session_ids(storage_env, "first"), search_session_ids(storage_env, "second")) == ([], [session_id])


def test_listing_is_complete_in_pipe_and_truncated_in_terminal(home_directory, user_env, run_q):
    for number in range(130):
        write_legacy_session(home_directory, f"s{number:03}", f"common {number}", "b", updatedAt=1773479802000 + number)
    for words in (["list"], ["search", "common"]):
        assert [line[:4] for line in run_q("sessions", *words).stdout.splitlines()] == [f"s{n:03}" for n in range(130)][
            ::-1
        ]
    with Pty([BIN_DIRECTORY / "q", "sessions", "list"], user_env) as terminal:
        terminal.wait_for_text("30 older ones are left out")
        assert terminal.screen_lines[0].startswith("s129")


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_listing_fits_terminal_width(columns, storage_env, user_env):
    session_id = create_saved_session(storage_env, create_turn("東京タワー \x1b[31m" * 40))
    with Pty([BIN_DIRECTORY / "q", "sessions", "list"], user_env, columns=columns) as terminal:
        assert terminal.wait_for_exit() == 0
        output = terminal.raw.decode()
    assert max(map(wcswidth, output.splitlines())) in (columns - 1, columns)
    assert all(part in output for part in (session_id, "0m ago", "test-model", "東京タワー")) and "\x1b" not in output


def test_export_contains_every_message_part(storage_env, run_q):
    question_message = Message("user", ["look", "<stdin>\n```\n</stdin>", MediaFile("a.png", "image/png", "aGk=")])
    tool_messages = [
        Message("model", [ToolCall("1", "dice", {"sides": 8})]),
        Message("tool", [ToolResult("1", "dice", {"total": 7})]),
    ]
    session_id = create_saved_session(
        storage_env,
        [question_message, *tool_messages, Message("model", ["Seven.\n```sh\ncut off"])],
        create_turn("next"),
    )
    markdown = run_q("sessions", "export", session_id).stdout
    for part in ("## You\n\nlook", "````\n<stdin>", "a.png", '"sides": 8', '"total": 7', "cut off\n````\n\n## You"):
        assert part in markdown
    assert run_q("sessions", "show", session_id[:12]).stdout == markdown
    exported = json.loads(run_q("sessions", "export", session_id, "--format", "json").stdout)
    assert [message["role"] for message in exported["turns"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]
    assert exported["turns"][0]["parts"] == question_message.to_json()["parts"]


def test_session_id_prefix_must_be_unique(home_directory, run_q):
    for session_id in ("ab", "abc", "abd"):
        write_legacy_session(home_directory, session_id, f"in {session_id}.", "b")
    assert "in ab." in run_q("sessions", "show", "ab").stdout
    for prefix, expected_error in (
        ("a", "More than one"),
        ("", "No session"),
        ("%", "No session"),
        ("\udcff", "No session"),
    ):
        result = run_q("sessions", "rm", prefix)
        assert (result.returncode, expected_error in result.stderr) == (1, True)


def test_remove_erases_text_and_keeps_other_sessions(storage_env, home_directory):
    random_source = random.Random(1)
    words = {
        create_conversation(storage_env, number).save_as_session(): (number, f"{random_source.getrandbits(80):x}z")
        for number in range(12)
    }
    for _ in range(200):
        number, word = random_source.choice(list(words.values()))
        create_conversation(storage_env, number).save_turn(
            create_turn(f"{word} " * random_source.randrange(1, 60)), "m", 20
        )
        if random_source.random() < 0.2:
            sessions.update_session_index(storage_env)
    while words:
        assert all(search_session_ids(storage_env, word) == [session_id] for session_id, (_, word) in words.items())
        session_id, (_, word) = words.popitem()
        sessions.remove_session(storage_env, session_id)
        assert not find_traces(home_directory, word[4:])  # the index stores a word without its shared prefix


def test_remove_erases_last_answer_record(storage_env, home_directory, run_script, model_server):
    run_script(
        'q my-private-words; python -c \'import sqlite3; d = sqlite3.connect(".local/state/q/conversations.db");'
        ' d.execute("UPDATE conversations SET saved = 1"); d.commit()\''
    )
    assert len(find_traces(home_directory, "my-private-words")) == 2
    sessions.remove_session(storage_env, "2")
    assert not find_traces(home_directory, "my-private-words")


def test_legacy_sessions_are_imported_with_secrets_redacted(home_directory, run_q):
    key = "sk-" + "a1B2" * 8
    path = write_legacy_session(
        home_directory, LEGACY_SESSION_ID, f"why does {key} fail", "It \x1b]0;x\x07expired.", "unanswered"
    )
    original_content = path.read_bytes()
    assert run_q("sessions", "list").stdout.endswith("gpt-6.2-sol  2 turns  why does [REDACTED] fail\n")
    assert "It expired.\n\n## You\n\nunanswered" in run_q("sessions", "show", LEGACY_SESSION_ID).stdout
    assert run_q("sessions", "search", "expired").stdout.startswith(LEGACY_SESSION_ID)
    assert (find_traces(home_directory, key), path.read_bytes()) == ([path], original_content)
    assert (home_directory / ".local/state/q/session-ids").read_text() == f"{LEGACY_SESSION_ID}\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_legacy_file_with_byte_order_mark_is_imported(encoding, home_directory, storage_env):
    path = write_legacy_session(home_directory, LEGACY_SESSION_ID, "café", "An answer.")
    text = json.dumps(json.loads(path.read_text()), indent=2, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert sessions.load_session(storage_env, LEGACY_SESSION_ID).turns == [create_turn("café")]


def test_imported_session_ignores_later_edits_and_copies(home_directory, storage_env):
    path = write_legacy_session(home_directory, LEGACY_SESSION_ID, "one", "An answer.")
    create_conversation(storage_env).resume_session(sessions.load_session(storage_env, LEGACY_SESSION_ID).id)
    create_conversation(storage_env).save_turn(create_turn("from q"), "m", 20)
    write_legacy_session(home_directory, LEGACY_SESSION_ID, "edited", "An answer.", "two", "An answer.")
    path.with_name("copy.json").write_bytes(path.read_bytes())
    assert sessions.load_session(storage_env, LEGACY_SESSION_ID).turns == [create_turn("one"), create_turn("from q")]
    path.write_text("{")
    assert sessions.list_sessions(storage_env).import_errors == []


def test_legacy_session_that_appears_later_is_imported_once(home_directory, storage_env):
    write_legacy_session(home_directory, LEGACY_SESSION_ID, "one", "An answer.")
    write_legacy_session(home_directory, "empty")
    assert len(sessions.list_sessions(storage_env).sessions) == 1
    for session_id in ("later", "empty"):
        write_legacy_session(home_directory, session_id, "two", "An answer.")
        for _ in range(2):
            assert sessions.load_session(storage_env, session_id).turns == [create_turn("two")]


def test_invalid_legacy_file_is_reported_until_repaired(home_directory, run_q):
    directory = write_legacy_session(home_directory, LEGACY_SESSION_ID, "good", "b").parent
    invalid_contents = [
        "{",
        "",
        "[]",
        '{"turns": [1]}',
        '{"turns": [], "id": "../x"}',
        "[" * 100_000,
        '{"turns": [{"content": ""}]}',
    ]
    for number, text in enumerate(invalid_contents):
        (directory / f"bad{number}.json").write_text(text)
    (directory / "directory.json").mkdir()
    for _ in range(2):
        result = run_q("sessions", "list")
        assert (result.returncode, result.stdout.count("\n"), result.stderr.count("Cannot read")) == (
            0,
            1,
            len(invalid_contents) + 1,
        )
    assert "bad0.json: line 1 is not valid JSON" in run_q("sessions", "show", "bad0").stderr
    write_legacy_session(home_directory, "bad0", "repaired", "b")
    result = run_q("sessions", "list")
    assert ("repaired" in result.stdout, "bad0" in result.stderr) == (True, False)


def test_removed_legacy_session_keeps_its_file_and_is_not_reimported(home_directory, run_q):
    path = write_legacy_session(home_directory, LEGACY_SESSION_ID, "my-private-words", "b")
    original_content = path.read_bytes()
    assert run_q("sessions", "rm", LEGACY_SESSION_ID).returncode == 0
    assert (find_traces(home_directory, "private"), path.read_bytes()) == ([path], original_content)
    assert run_q("sessions", "list").stdout == ""
    path.rename(path.with_name("renamed.json"))
    write_legacy_session(home_directory, LEGACY_SESSION_ID, "my-private-words", "b", "from a", "backup")
    assert run_q("sessions", "list").stdout == ""


def test_remove_succeeds_with_read_only_legacy_directory(home_directory, user_env, run_q):
    path = write_legacy_session(home_directory, LEGACY_SESSION_ID, "a", "b")
    path.parent.chmod(0o500)
    result = run_detached(
        [*get_permission_prefix(), BIN_DIRECTORY / "q", "sessions", "rm", LEGACY_SESSION_ID], user_env, home_directory
    )
    path.parent.chmod(0o700)
    assert (result.returncode, path.exists(), run_q("sessions", "list").stdout) == (0, True, "")


def test_roles_alternate_after_unanswered_legacy_question(home_directory, user_env, model_server, run_q):
    write_legacy_session(home_directory, LEGACY_SESSION_ID, "one", "An answer.", "unanswered")
    user_env["Q_SHELL_PID"] = str(os.getpid())
    storage_env = Environment(user_env, str(home_directory), os.getpid())
    Conversation(storage_env, find_current_shell(storage_env)[0]).resume_session(
        sessions.load_session(storage_env, LEGACY_SESSION_ID).id
    )
    run_q("go on")
    roles = [message["role"] for message in model_server.requests[0].body["messages"]]
    assert roles == ["system", "user", "assistant", "user", "assistant", "user"]
