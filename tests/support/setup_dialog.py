"""Helpers for the setup and first-run dialogs: the user's input and the provider's responses."""

import json

from tests.support.server import MockResponse
from tests.support.terminal import ENTER


def answer_prompts(terminal, *exchanges):
    """Type a line at each prompt. `exchanges` holds (substring of the prompt, input line) pairs."""
    for expected_prompt, input_line in exchanges:
        terminal.wait_until(
            lambda expected_prompt=expected_prompt: (
                expected_prompt in terminal.screen_lines[-1] and terminal.screen_lines[-1].endswith((":", "]"))
            ),
            expected_prompt,
        )
        row_count = len(terminal.screen_lines)
        terminal.send_keys(input_line + ENTER)
        terminal.wait_until(
            lambda row_count=row_count: len(terminal.screen_lines) > row_count or not terminal.process.isalive()
        )


def complete_dialog(terminal, *exchanges):
    """Answer the prompts in `exchanges`, and return the process's exit status."""
    answer_prompts(terminal, *exchanges)
    return terminal.wait_for_exit()


def create_json_response(body, status=200):
    return MockResponse([json.dumps(body).encode()], status, "application/json")


def create_model_list_response(*model_ids, **pagination):
    return create_json_response({"data": [{"id": model_id} for model_id in model_ids], **pagination})
