"""Consecutive requests share a prefix, which providers cache."""

import json
import os
from itertools import pairwise

from tests.support.server import create_error_response


def ask_questions(run_script, model_server, script):
    model_server.default_response = "A sentence of an ordinary answer. " * 30
    run_script(script)
    return [request.body["messages"] for request in model_server.requests]


def test_long_conversation_repeats_most_of_previous_request(run_script, model_server):
    conversations = ask_questions(run_script, model_server, 'for n in $(seq 30); do q "and in case $n"; done')
    texts = [json.dumps(messages) for messages in conversations]
    repeated_length = sum(len(os.path.commonprefix(pair)) for pair in pairwise(texts))  # noqa: RUF071
    assert (len(texts), repeated_length / sum(map(len, texts)) >= 0.8) == (30, True)
    history_lengths = [len(messages) - 2 for messages in conversations[10:]]
    assert (min(history_lengths), max(history_lengths)) == (8, 20)


def test_attachment_stays_while_it_fits(run_script, model_server):
    script = 'q one; q two; echo needle | q three; for n in $(seq 11); do q "and in case $n"; done'
    conversations = ask_questions(run_script, model_server, script)
    assert ["needle" in json.dumps(messages) for messages in conversations[2:]] == [True] * 11 + [False]


def test_anthropic_follow_up_has_cache_marker_unless_server_rejects_it(run_script, model_server):
    rejection = create_error_response(400, {"message": "cache_control: Extra inputs are not permitted"})
    model_server.responses = ["One.", "Two.", rejection, "Three."]
    result = run_script("export ANTHROPIC_API_KEY=k; for n in 1 2 3; do q -m anthropic/claude-haiku-5-5 case $n; done")
    assert result.stdout.split() == ["One.", "Two.", "Three."]
    assert ["cache_control" in request.body for request in model_server.requests] == [False, True, True, False]
