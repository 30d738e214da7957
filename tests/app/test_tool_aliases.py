import json
import re

import pytest

from tests.support.server import ToolCallResponse

# The model, a name that its API refuses, and the names that it takes.
REJECTED_NAMES = [
    ("gpt-6-luna", "long" * 17, r"\w{1,64}"),
    ("local/any", "long" * 17, r"\w{1,64}"),
    ("claude-haiku-5-5", "web_search", r"(?!web_search$)\w+"),
    ("gemini-3.5-flash-lite", "2fa_status", r"[a-z_]\w*"),
    ("perplexity/sonar", "fetch_url", r"(?!fetch_url$)\w+"),
]


@pytest.mark.parametrize(("model_id", "name", "accepted_pattern"), REJECTED_NAMES, ids=lambda value: value[:10])
def test_rejected_tool_name_is_aliased_only_in_the_request(
    model_id, name, accepted_pattern, register_tool, model_server, api_server, run_script
):
    register_tool(name)
    run_script(f"q -m {model_id} --no-web hi")
    (alias,) = set(re.findall(r'"name": "(\w+)"', json.dumps(model_server.requests[0].body)))
    assert re.fullmatch(accepted_pattern, alias)

    model_server.responses = [ToolCallResponse([(alias, {})])]
    process = run_script(f"q -m {model_id} --no-web one >&2; q -m {model_id} --no-web -l two")
    assert len(api_server.requests) == 1
    assert (f'"name": "{name}"' in process.stdout, alias in process.stdout + process.stderr) == (True, False)
    for request in model_server.requests[-2:]:
        assert set(re.findall(r'"name": "(\w+)"', json.dumps(request.body))) == {alias}


def test_perplexity_sends_output_limit_for_anthropic_models(ask_json, model_server):
    ask_json("-m", "perplexity/anthropic/claude-haiku-5-5", "hi")
    ask_json("-m", "perplexity/sonar", "hi")
    assert ["max_output_tokens" in request.body for request in model_server.requests] == [True, False]
