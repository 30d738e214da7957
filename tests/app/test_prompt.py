"""What goes into a question: files, the persona, and an earlier question asked again."""

import base64
import json
import os

import pytest

from q.app.answer import answer_question
from q.app.conversation_log import export_conversation
from q.app.options import QueryOptions
from q.app.services import Services
from q.core.environment import Environment
from q.core.errors import QError
from q.core.host import ClientHost
from tests.support.server import create_error_response

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20
PDF = b"%PDF-1.4 the report"
IMAGE, DOCUMENT = (base64.b64encode(data).decode() for data in (PNG, PDF))
IMAGE_URL, DOCUMENT_URL = f"data:image/png;base64,{IMAGE}", f"data:application/pdf;base64,{DOCUMENT}"


@pytest.fixture(autouse=True)
def media_files(home_directory):
    (home_directory / "a.png").write_bytes(PNG)
    (home_directory / "b.pdf").write_bytes(PDF)


def list_image_presence(server):
    return [IMAGE in json.dumps(item.body) for item in server.requests]


@pytest.mark.parametrize(
    ("model_name", "image", "document"),
    [
        (
            "gpt-6-luna",
            {"type": "input_image", "image_url": IMAGE_URL},
            {"type": "input_file", "filename": "b.pdf", "file_data": DOCUMENT_URL},
        ),
        (
            "claude-haiku-5-5",
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}},
            {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": DOCUMENT}},
        ),
        (
            "gemini-3.5-flash-lite",
            {"inlineData": {"mimeType": "image/png", "data": IMAGE}},
            {"inlineData": {"mimeType": "application/pdf", "data": DOCUMENT}},
        ),
        (
            "local/any",
            {"type": "image_url", "image_url": {"url": IMAGE_URL}},
            {"type": "file", "file": {"filename": "b.pdf", "file_data": DOCUMENT_URL}},
        ),
    ],
    ids=["responses", "anthropic", "gemini", "chat"],
)
def test_media_files_are_encoded_for_each_protocol(model_name, image, document, ask_json, model_server):
    ask_json("-m", model_name, "-f", "a.png", "-f", "b.pdf", "compare")
    (request,) = model_server.requests
    assert json.dumps([image, document])[:-1] in json.dumps(request.body)
    assert "tools" not in request.body


@pytest.mark.parametrize(("model_name", "file"), [("ollama/any", "b.pdf"), ("local/gpt-oss", "a.png")])
def test_unsupported_media_is_rejected_before_sending(model_name, file, ask_json, model_server, config_path):
    config_path.write_text(json.dumps({"baseUrls": {"ollama": model_server.url}}))
    error = ask_json("-m", model_name, "-f", file, "look")["error"]
    assert ("cannot take" in error, file in error, model_server.requests) == (True, True, [])


def test_earlier_media_is_resent_unless_rejected(run_script, model_server):
    no_vision_error = create_error_response(
        500, {"message": "image input is not supported - hint: you may need to provide the mmproj"}
    )
    model_server.responses = ["1", "2", "3", create_error_response(400, "bad request"), "4", no_vision_error]
    process = run_script("q -f a.png one; q two; q -m local/gpt-oss three; q four; q -r -f a.png five")
    assert (process.stdout, list_image_presence(model_server)) == (
        "1\n2\n3\n4\n",
        [True, True, False, True, False, True],
    )
    assert "cannot take the image a.png" in process.stderr


def test_only_the_newest_files_are_sent_again(run_script, model_server, home_directory):
    for number in range(12):
        (home_directory / f"{number:02}.png").write_bytes(PNG)
    run_script("q -f '[01]*.png' one; q two")
    assert json.dumps(model_server.requests[1].body).count(IMAGE) == 10


def test_the_log_and_a_dry_run_abridge_files(run_script, model_server):
    output = run_script("q --dry-run -f a.png one; q -l -f a.png one; q -lp").stdout
    assert (output.count(IMAGE[:40]), IMAGE in output) == (3, False)


def test_text_files_share_one_budget(run_q, model_server, home_directory):
    (home_directory / 'sm"all').write_text("all of it")
    for name in ("x.log", "y.log"):
        (home_directory / name).write_text("a line\n" * 30_000)
    process = run_q("-f", 'sm"all', "-f", "*.log", "sum up", stdin="piped")
    sent = model_server.requests[0].last_message_content
    assert '<file name="sm&quot;all">\nall of it\n</file>\n\n<file name="x.log">' in sent
    assert (sent.endswith("<stdin>\npiped\n</stdin>"), 70_000 < len(sent) < 101_000) == (True, True)
    assert ("x.log" in process.stderr, "all" in process.stderr) == (True, False)


def test_persona_applies_to_answers_but_not_commands(run_q, config_path, model_server):
    config_path.write_text('{"persona": {"length": "long", "style": "genz"}}')
    model_server.default_response = "```sh\nls\n```"
    run_q("hi")
    run_q("explain", "--command", "make all", "--status", "2")
    run_q("-c", "list")
    run_q("explain", "--key", "list files")
    systems = [item.body["messages"][0]["content"] for item in model_server.requests]
    assert [("paragraphs" in item) + ("genz" in item) + ("briefly" not in item) for item in systems] == [3, 3, 0, 0]


def test_redaction_mask_in_an_answer_is_reported(run_q, model_server):
    model_server.default_response = "Run `login --token [REDACTED]`."
    assert "Put it back" in run_q("how").stderr


def test_explain_json_is_redacted(run_q):
    process = run_q("explain", "--json", "--command", "gti push https://me:hunter22@example.com/r", "--status", "127")
    assert json.loads(process.stdout)["fix"] == "git push https://me:[REDACTED]@example.com/r"
    assert ("hunter22" in process.stdout, "[REDACTED]" in process.stderr) == (False, True)


def test_explain_json_redacts_api_keys_from_config(run_q, config_path):
    config_path.write_text('{"keys": {"xai": "plainvalue98765"}}')
    process = run_q("explain", "--json", "--offline", "--command", "gti push plainvalue98765", "--status", "127")
    assert json.loads(process.stdout)["fix"] == "git push [REDACTED]"


def test_a_retry_replaces_the_newest_turn_only_if_it_succeeds(model_server, user_env, home_directory):
    env = Environment({**user_env, "Q_SHELL_PID": str(os.getpid())}, str(home_directory), os.getpid())

    def ask_question(text=""):
        list(answer_question(QueryOptions(text, retry_last_turn=not text), Services(env, ClientHost())))

    def list_stored_texts():
        messages = export_conversation(QueryOptions(), Services(env, ClientHost()), as_request_body=False)
        return [message["parts"][0]["text"] for message in messages[1:]]

    with pytest.raises(QError, match="no earlier question"):
        ask_question()
    model_server.responses = ["1", "2", create_error_response(400, "no"), "Better."]
    ask_question("one")
    ask_question("two")
    with pytest.raises(QError):
        ask_question()
    assert list_stored_texts() == ["one", "1", "two", "2"]
    ask_question()
    assert (list_stored_texts(), model_server.requests[-1].body) == (
        ["one", "1", "two", "Better."],
        model_server.requests[1].body,
    )


def test_attachment_that_leaves_the_window_is_reported(run_script, model_server, home_directory):
    for name in "abc":
        (home_directory / name).write_text(f"{name * 48}\n" * 2000)
    process = run_script("q -f a read first; q -f b read second; q -f c read third; echo now >&2; q compare all three")
    before, after = process.stderr.split("now\n")
    assert (before, '"read first", with its attachments, no longer fits' in after) == ("", True)


@pytest.mark.parametrize(
    ("options", "expected_start"),
    [
        ([], "Explain this briefly"),
        (["--role", "translator"], "Apply your instructions"),
        (["-s", "Translate to French."], "Apply your instructions"),
        (["--schema", "name, due"], "Apply your instructions"),
        (["-c"], "Give the command or code"),
    ],
)
def test_default_question_yields_to_task_of_option(options, expected_start, run_q, model_server):
    run_q("role", "add", "translator", "Translate to French.")
    run_q(*options, stdin="Ada owes 12 by May")
    assert model_server.requests[0].last_message_content.startswith(expected_start)
