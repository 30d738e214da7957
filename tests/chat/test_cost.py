"""The cost in chat's status line."""

from tests.support.setup_dialog import create_json_response

USAGE = {"prompt_tokens": 10_000, "completion_tokens": 1000}


def test_status_line_shows_cost_of_conversation(start_chat, model_server):
    choice = {"message": {"content": "The answer."}, "finish_reason": "stop"}
    model_server.default_response = create_json_response({"choices": [choice], "usage": USAGE})
    terminal = start_chat(Q_MODEL="gpt-4o-mini")
    assert [terminal.send_line("one"), terminal.send_line("two")] == ["The answer."] * 2
    assert terminal.status_line == "gpt-4o-mini · 22,000 tokens · $0.0042"
    terminal.send_line("/new")
    assert terminal.status_line == "gpt-4o-mini · 0 tokens"
