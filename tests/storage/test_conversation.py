import os
import random

import pytest

from q.core.messages import Message, ToolCall, ToolResult
from q.platform.process_identity import ShellIdentity
from q.storage import conversation, sessions
from q.storage.conversation import Conversation
from tests.support.stored_conversations import create_conversation, create_saved_session, create_turn, find_traces


def create_turn_with_tool_calls(question, round_count):
    question_message, answer = create_turn(question)
    pairs = [
        (
            Message("model", [ToolCall(str(index), "dice", {})]),
            Message("tool", [ToolResult(str(index), "dice", {"total": 4})]),
        )
        for index in range(round_count)
    ]
    return [question_message, *(message for pair in pairs for message in pair), answer]


def list_questions(turns):
    return [turn[0].text_content for turn in turns]


def test_saved_session_includes_turns_outside_window(storage_env):
    shell_conversation = create_conversation(storage_env)
    for number in range(30):
        shell_conversation.save_turn(create_turn(str(number)), "m", 20)
    assert list_questions(shell_conversation.load_window(20)) == [str(number) for number in range(20, 30)]
    assert len(sessions.load_session(storage_env, shell_conversation.save_as_session()).turns) == 30


@pytest.mark.parametrize(("limit", "value"), [("MAX_UNSAVED_TURNS", 3), ("MAX_UNSAVED_CHARACTERS", 14_000)])
def test_limits_apply_only_to_unsaved_conversation(limit, value, storage_env, monkeypatch):
    monkeypatch.setattr(conversation, limit, value)
    shell_conversation = create_conversation(storage_env)
    for question in "abcde":
        shell_conversation.save_turn(create_turn(question), "m", 2)
    session_id = shell_conversation.save_as_session()
    for question in "fg":
        shell_conversation.save_turn(create_turn(question), "m", 2)
    assert list_questions(sessions.load_session(storage_env, session_id).turns) == list("cdefg")
    assert sessions.list_sessions(storage_env).sessions[0][3:] == (5, "c")


def test_window_drops_oldest_tool_rounds_of_long_turn(storage_env):
    shell_conversation, long_turn = create_conversation(storage_env), create_turn_with_tool_calls("roll", 15)
    shell_conversation.save_turn(long_turn, "m", 20)
    assert shell_conversation.load_window(20) == [long_turn[:1] + long_turn[-19:]]
    shell_conversation.save_turn(create_turn("next"), "m", 20)
    assert shell_conversation.load_window(20) == [long_turn[:1] + long_turn[-17:], create_turn("next")]
    assert shell_conversation.load_window(4) == [create_turn("roll"), create_turn("next")]
    assert shell_conversation.load_window(1) == shell_conversation.load_window(0) == []


def test_window_includes_oversized_newest_turn(storage_env):
    shell_conversation = create_conversation(storage_env)
    shell_conversation.save_turn(create_turn("small"), "m", 20)
    shell_conversation.save_turn(create_turn("x" * 300_000), "m", 20)
    assert list_questions(shell_conversation.load_window(20)) == ["x" * 300_000]


def test_retry_does_not_replace_turn_from_another_shell(storage_env):
    session_id, first, second = (
        create_saved_session(storage_env, create_turn("mine", "old")),
        create_conversation(storage_env, 2),
        create_conversation(storage_env, 3),
    )
    first.resume_session(session_id)
    second.resume_session(session_id)
    first.load_window(20)
    second.save_turn(create_turn("theirs"), "m", 20)
    first.save_turn(create_turn("mine", "new"), "m", 20, replacing=True)
    assert sessions.load_session(storage_env, session_id).turns == [create_turn("theirs"), create_turn("mine", "new")]


def test_concurrent_shells_on_one_session_lose_no_turns(storage_env, run_script, model_server):
    session_id = create_saved_session(storage_env, create_turn("start"))
    resume_program = (
        "from q.storage.conversation import *; from q.platform.process_identity import find_current_shell;"
        " e = Environment(os.environ, '/', os.getpid());"
        " Conversation(e, find_current_shell(e)[0]).resume_session(sys.argv[1])"
    )
    shell_script = f'python -c "import sys; {resume_program}" {session_id}; for n in 1 2 3; do q $0$n; done; :'
    run_script(f'read -r work <<\'END\'\n{shell_script}\nEND\nbash -c "$work" a & bash -c "$work" b; wait')
    assert sorted(list_questions(sessions.load_session(storage_env, session_id).turns)) == [
        "a1",
        "a2",
        "a3",
        "b1",
        "b2",
        "b3",
        "start",
    ]


@pytest.mark.parametrize("seed", range(2))
def test_reset_erases_text_among_turns_of_other_shells(seed, storage_env, home_directory):
    random_source, words = random.Random(seed), {number: f"word{number}-0." for number in range(6)}
    for step in range(400):
        number = random_source.choice(list(words))
        create_conversation(storage_env, number).save_turn(
            create_turn(words[number] * random_source.randrange(3, random_source.choice([20, 200]))), "m", 20
        )
        if random_source.random() < 0.08:
            assert find_traces(home_directory, words[number])
            create_conversation(storage_env, number).clear_turns()
            assert not find_traces(home_directory, words[number])
            words[number] = f"word{number}-{step + 1}."


def test_orphaned_conversation_is_erased_from_disk(storage_env, home_directory):
    hostname = os.uname().nodename
    Conversation(storage_env, ShellIdentity(hostname, os.getpid(), "long ago")).save_turn(
        create_turn("private-words"), "m", 20
    )
    sessions.search_sessions(storage_env, "private")
    assert find_traces(home_directory, "private-words")
    Conversation(storage_env, ShellIdentity(hostname, os.getpid(), "now")).save_turn(create_turn("other"), "m", 20)
    assert not find_traces(home_directory, "private")


def test_recent_questions_come_from_this_shell_and_saved_sessions(storage_env):
    create_saved_session(storage_env, create_turn("saved"))
    create_conversation(storage_env, 2).save_turn(create_turn("mine"), "m", 20)
    create_conversation(storage_env, 3).save_turn(create_turn("another shell's"), "m", 20)
    create_saved_session(storage_env, create_turn("saved later"))
    assert create_conversation(storage_env, 2).list_recent_questions(10) == ["mine", "saved later", "saved"]
    assert create_conversation(storage_env, 2).list_recent_questions(2) == ["mine", "saved later"]
