"""A registry entry as a callable tool."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from q.config.secrets import create_redactor
from q.core.environment import Environment
from q.core.errors import QError, ToolError
from q.core.host import ClientHost
from q.core.messages import ToolDefinition
from q.core.permissions import Permission, PermissionRequest
from q.core.text import format_single_line, strip_control_sequences
from q.tools.http import answer_templates, inputs, responses, secrets
from q.tools.http.entry import ToolEntry, requires_confirmation
from q.tools.toolset import PreparedToolCall, ToolOutput

if TYPE_CHECKING:
    from q.net.fetch import FetchedResponse

MAX_RESPONSE_BYTES = 1 << 20
MAX_PARSED_RESPONSE_BYTES = 8 << 20  # an answer template needs the whole response
_MIN_BRIEF_CHARACTERS = 12  # longer than "Deprecated."


def build_tool_definition(entry: ToolEntry, is_brief: bool = False) -> ToolDefinition:
    """With `is_brief`, return the first sentence of the description, and a shortened schema."""
    permissions = {Permission.CHOOSE_HOST} | (set() if entry["method"] == "GET" else {Permission.WRITE_HTTP})
    description = strip_control_sequences(entry["description"])
    if is_brief and (sentence_end := description.find(". ", _MIN_BRIEF_CHARACTERS)) > 0:
        description = description[: sentence_end + 1]
    parameters = inputs.build_input_schema(entry, is_brief)
    return ToolDefinition(entry["name"], description, parameters, frozenset(permissions))


class HttpTool:
    def __init__(self, entry: ToolEntry, env: Environment, host: ClientHost) -> None:
        """`entry` must come from `normalize_entry`."""
        self.entry, self.env, self.host = entry, env, host
        self.name = entry["name"]
        self.has_answer_template = bool(entry.get("answer"))

    @property
    def input_schema(self) -> dict[str, Any]:
        return inputs.build_input_schema(self.entry)

    @property
    def requires_confirmation(self) -> bool:
        """True if a call that a pattern matched needs the user's approval."""
        return requires_confirmation(self.entry)

    @property
    def tool_definition(self) -> ToolDefinition:
        return build_tool_definition(self.entry)

    def prepare_call(self, arguments: dict[str, Any]) -> HttpCall:
        try:
            return HttpCall(
                self, inputs.convert_arguments(self.entry, inputs.resolve_input_names(self.entry, arguments))
            )
        except QError as error:
            raise error.replace_message(f"The tool {self.name} was not called. {error.message}") from error
        except RecursionError:
            raise ToolError(f"The tool {self.name} was not called. An input is nested too deeply.") from None

    def format_answer(self, output: ToolOutput) -> str:
        """Return the answer to show when no model phrases `output`. Raise a ToolError if a GET's is too large."""
        body = strip_control_sequences(output.content.get("body", "")).strip()
        if not (self.has_answer_template and isinstance(output.content, _ResponseContent)):
            return body
        if not output.content.is_truncated:
            return output.content.fill_answer_template(self.entry["answer"])
        reason = f"Its response is larger than {MAX_PARSED_RESPONSE_BYTES >> 20} MB, the most that q reads."
        if self.entry["method"] != "GET":  # the call took effect, and an error would invite the user to repeat it
            response = answer_templates.describe_response(body, output.content["status"])
            return f"The answer template of {self.name} was not filled. {reason} {response}"
        hint = f"See the response with: {self.env.program_name} tools test {self.name}"
        raise ToolError(f"The tool {self.name} gave no answer. {reason}", hint)


class HttpCall(PreparedToolCall):
    def __init__(self, tool: HttpTool, input_values: dict[str, Any]) -> None:
        from q.tools.http.request import ToolRequest

        self._tool, self.input_values = tool, input_values
        self._request = ToolRequest(tool.entry, input_values, tool.env)
        self._secrets = secrets.list_entry_secrets(tool.entry, tool.env)
        self.redactor = create_redactor(tool.env, known_secrets=self._secrets)
        self.summary = self.mask_secrets(self._format_request())

    def _format_request(self) -> str:
        """Return the request line, the headers that contain an input, and the body."""
        request = self._request
        headers = [f"{name}: {value}" for name, value in request.headers.items() if name in request.input_header_names]
        return "\n".join([f"{request.method} {request.url}", *headers, *filter(None, [request.body])])

    @property
    def required_permissions(self) -> list[PermissionRequest]:
        request = self._request
        permissions = [Permission.WRITE_HTTP] if request.method != "GET" else []
        permissions += [Permission.CHOOSE_HOST] if request.input_chooses_host else []
        return [PermissionRequest(permission, request.url) for permission in permissions]

    def mask_secrets(self, text: str) -> str:
        return secrets.mask_values(text, self._secrets)

    def execute_call(self) -> ToolOutput:
        try:
            response = self._send_request()
        except QError as error:
            return self._create_failure(str(error))
        content, status_code = _ResponseContent(self, response), response.status_code
        if 200 <= status_code < 300:
            return ToolOutput(content, status=status_code)
        if 300 <= status_code < 400 and "location" in response.headers:
            redirect = self._summarize_text(f"a redirect to {response.headers['location'].partition('?')[0]}")
            # Many servers answer a successful POST with a redirect to its result.
            is_result = self._request.method != "GET" and status_code in (302, 303)
            hint = "The request may have taken effect." if is_result else "If that URL is correct, put it in the tool."
            return self._create_failure(f"HTTP {status_code}, {redirect}. {hint}", content)
        body = self._summarize_text(content["body"])
        return self._create_failure(f"HTTP {status_code}: {body}" if body else f"HTTP {status_code}.", content)

    def _send_request(self) -> FetchedResponse:
        from q.net.fetch import fetch_url

        request, tool = self._request, self._tool
        return fetch_url(
            tool.env,
            request.url,
            method=request.method,
            headers=request.headers,
            content=None if request.body is None else request.body.encode(errors="replace"),
            timeout_seconds=tool.entry["timeoutMs"] / 1000,
            max_bytes=MAX_PARSED_RESPONSE_BYTES if tool.has_answer_template else MAX_RESPONSE_BYTES,
            allow_private_network=tool.entry["allowPrivateNetwork"],
            follow_redirects=request.input_chooses_host,
            host=tool.host,
        )

    def _summarize_text(self, text: str) -> str:
        return format_single_line(self.redactor(self.mask_secrets(text)), 200)

    def _create_failure(self, reason: str, content: _ResponseContent | None = None) -> ToolOutput:
        error = self.mask_secrets(f"The tool {self._tool.name} failed. {reason}")
        return ToolOutput({"error": error, **(content or {})}, error, content["status"] if content else None)


class _ResponseContent(dict[str, Any]):
    """The result that the model gets. It also retains the untruncated response, for the answer template."""

    def __init__(self, call: HttpCall, response: FetchedResponse) -> None:
        self._call, self.is_truncated = call, response.is_truncated
        self._text = responses.extract_response_text(response)
        body = responses.truncate_text(call.mask_secrets(self._text), call.redactor, response.is_truncated)
        super().__init__(status=response.status_code, body=body)

    def fill_answer_template(self, template: str) -> str:
        answer = answer_templates.fill_answer_template(template, self._text, self["status"], self._call.input_values)
        return strip_control_sequences(responses.truncate_text(self._call.mask_secrets(answer), self._call.redactor))
