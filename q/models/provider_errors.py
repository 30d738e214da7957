"""Converts a provider's error response to a typed error, which always includes the server's reason."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from q.config.secrets import create_redactor
from q.core.environment import Environment
from q.core.errors import (
    AuthenticationError,
    BadRequestError,
    ContextLengthError,
    ModelNotFoundError,
    ModelOutputError,
    NetworkError,
    ProviderError,
    QError,
    QuotaExceededError,
    RetryableError,
)
from q.core.text import format_single_line
from q.models.catalog import CUSTOM_PROVIDER
from q.models.endpoint import ModelEndpoint, SettingOrigin
from q.models.profiles import Json
from q.net import retry

_MAX_SEARCHED_CHARACTERS = 20_000
_MAX_REASON_LENGTH = 400
_BAD_REQUEST_STATUS_CODES = (400, 403, 415, 422)

# Each pattern is searched for in the whole error object, since every provider puts its codes in a different field.
_INVALID_KEY = r"invalid_api_key|authentication_error|API_KEY_INVALID|incorrect api key"
_QUOTA_EXCEEDED = (
    r"insufficient_quota|credit.balance|billing_not_active|billing_error|(spend|usage)_limit_(exceeded|reached)"
    r"|spend limit|quotaId\W+\w*PerDay"
)
_CONTEXT_EXCEEDED = (
    r"context_length_exceeded|exceed_context_size|(prompt|input) (is )?too long|request.too.large"
    r"|(input|prompt) token(s| count).{0,40}exceeds?|maximum (context|prompt|input) length"
    r"|(exceed(s|ed)?|(greater|longer|larger) than|overflows) .{0,40}(context|model token limit)"
    r"|context (window|length|size).{0,30}exceed|reduce the length of the (messages|prompt)"
)
_MODEL_NOT_FOUND = (
    r"model_not_found|invalid_model|model_decommissioned|\"model: |(unknown|invalid|not a valid) model"
    r"|models?\b[^\"]{0,120}(not found|not exist|decommissioned|deprecated|retired|no longer|end of life)"
)
# Local servers and gateways report these with a status that otherwise means a transient failure or an unknown model.
_UNSUPPORTED_FEATURE = (
    r"(support|required for) (image|file|tool|thinking|reasoning)|(image|file) input is not|requires --jinja|multimodal"
    r"|image_url|handle the requested parameters|system role not supported|requires more (system )?memory"
    r"|unsupported ?param|response_format|schema conversion|invalid json schema|json_validate_failed|parse grammar"
)
_TRANSIENT_FAILURE = r"overloaded|server_error|api_error|rate_limit|UNAVAILABLE"

# Each has one group, a token count. The first pattern that matches applies.
_CONTEXT_LIMIT_PATTERNS = (
    r"n_ctx\W+(\d+)",
    r"\(TPM\): Limit (\d+)",
    r"(?:context|prompt|input) (?:length|size|window|limit)(?: is| of)?(?: only)? \(?(\d+)\b(?! \+)",
    r"(?:> |limit of |limit is |tokens allowed \(?|with (?=\d+ maximum))(\d+)",
)
_REQUEST_SIZE_PATTERNS = (
    r"(?:n_prompt_tokens|n_keep)\W+(\d+)",
    r"(?:Requested|requested about|resulted in|too long:|token count(?: of)?|contains) \(?(\d+)",
)
_OUTPUT_LIMIT_PATTERNS = (
    r"can only afford (\d+)",
    r"max_tokens: \d+ > (\d+)",
    r"at most (\d+) (?:completion|output) tokens",
    r"max_(?:output_)?tokens\W[^\"]{0,60}?(?:less than or equal to|<=|\[1,) \W?(\d+)",
)


class ContextOverflowError(ContextLengthError):
    """The two counts are the server's, or None if it gave none."""

    context_tokens: int | None = None
    request_tokens: int | None = None


class OutputLimitError(BadRequestError):
    """The server accepts the request only with an output limit of at most `max_output_tokens`."""

    max_output_tokens = 0


class CreditLimitError(OutputLimitError):
    """The limit comes from the account's balance, which changes with every request."""

    code = QuotaExceededError.code


class SearchQuotaError(BadRequestError):
    """HTTP 429 for a request that offered an optional web search, which has a quota of its own."""

    code = QuotaExceededError.code


class InvalidToolCallError(ModelOutputError):
    """The provider rejected a tool call that its model generated. `generated_text` is that call."""

    generated_text = ""
    server_reason = ""


def parse_error_body(text: str) -> Json:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):  # a proxy's HTML page
        title = re.search(r"(?is)<title>(.*?)</title>", text[:_MAX_SEARCHED_CHARACTERS])
        return {"error": title[1] if title else re.sub(r"<[^<>]*>", " ", text[:2000])}
    body = body[0] if isinstance(body, list) and body else body
    return body if isinstance(body, dict) else {"error": text}


class ErrorResponse:
    """An error from `endpoint`. A `status_code` of 200 means that the error was inside a successful response."""

    def __init__(
        self, endpoint: ModelEndpoint, env: Environment, status_code: int, body: Json, headers: Mapping[str, str]
    ) -> None:
        error = body.get("error") or body
        self._fields: Json = error if isinstance(error, dict) else {"message": error}
        embedded_code = self._fields.get("code") or self._fields.get("status_code")
        self._status_code = embedded_code if status_code == 200 and isinstance(embedded_code, int) else status_code
        self._text = json.dumps(self._fields)[:_MAX_SEARCHED_CHARACTERS]
        self._headers = headers
        self._endpoint = endpoint
        self._server = endpoint.server_name
        self._program = env.program_name
        self._reason = _extract_reason(self._fields, endpoint, env)

    def create_error(self, uses_search_quota: bool = False) -> QError:
        """`uses_search_quota` says that the request offered a search that could be left out."""
        status_code = self._status_code
        if status_code == 407:
            message = self._format_message("The proxy refused its user name or password")
            return NetworkError(message, "Correct them in http_proxy, https_proxy or all_proxy.")
        if self._fields.get("code") == "tool_use_failed":
            return self._create_tool_call_error()
        if status_code in (401, self._endpoint.provider.invalid_key_status) or self._matches_pattern(_INVALID_KEY):
            return self._create_authentication_error()
        if max_output_tokens := self._find_token_count(_OUTPUT_LIMIT_PATTERNS):
            return self._create_output_limit_error(max_output_tokens)
        if status_code == 429 and uses_search_quota:
            return SearchQuotaError(self._format_message(f"{self._server} is limiting requests"), "", self._text)
        if status_code == 402 or self._matches_pattern(_QUOTA_EXCEEDED):
            message = self._format_message(f"{self._server} says that this account's quota or credit is spent")
            return QuotaExceededError(message, "Check its plan and billing, or use another provider's model with -m.")
        if status_code == 413 or self._matches_pattern(_CONTEXT_EXCEEDED):
            return self._create_context_error()
        if self._matches_pattern(_UNSUPPORTED_FEATURE):
            return self._create_bad_request_error()
        if self._is_transient():
            return self._create_retryable_error()
        if self._is_model_missing():
            return self._create_model_error()
        if status_code in _BAD_REQUEST_STATUS_CODES:
            return self._create_bad_request_error()
        is_wrong_url = status_code in (404, 405) or 300 <= status_code < 400
        message = self._format_message(f"{self._server} answered with an error")
        return ProviderError(message, self._endpoint.base_url_hint if is_wrong_url else "")

    def _matches_pattern(self, pattern: str) -> bool:
        return re.search(pattern, self._text, re.I) is not None

    def _find_token_count(self, patterns: tuple[str, ...]) -> int | None:
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", self._text)  # thousands separators
        matches = (re.search(pattern, text, re.I) for pattern in patterns)
        return next((int(match[1]) for match in matches if match and len(match[1]) < 10), None)

    def _is_transient(self) -> bool:
        is_in_stream = self._status_code == 200
        return retry.is_transient(self._status_code, self._headers) or (
            is_in_stream and self._matches_pattern(_TRANSIENT_FAILURE)
        )

    def _is_model_missing(self) -> bool:
        if self._status_code == 410 or self._matches_pattern(_MODEL_NOT_FOUND):
            return True
        return self._status_code == 404 and self._matches_pattern("model|function .{0,60}not found")

    def _format_message(self, summary: str) -> str:
        status = "" if self._status_code == 200 else f" (HTTP {self._status_code})"
        return f"{summary}{status}{': ' if self._reason else ''}{self._reason}."

    def _create_bad_request_error(self) -> BadRequestError:
        return BadRequestError(self._format_message(f"{self._server} answered with an error"), "", self._text)

    def _create_tool_call_error(self) -> InvalidToolCallError:
        message = self._format_message(f"{self._endpoint.model} generated an invalid tool call")
        error = InvalidToolCallError(message, "Ask again, or try another model with -m.")
        error.generated_text, error.server_reason = str(self._fields.get("failed_generation") or ""), self._reason
        return error

    def _create_authentication_error(self) -> AuthenticationError:
        endpoint = self._endpoint
        if not endpoint.api_key:
            variables = endpoint.provider.key_variables
            config_hint = f"Store one with: {self._program} config set keys.{endpoint.provider.name} KEY"
            message = self._format_message(f"{self._server} requires an API key")
            return AuthenticationError(message, f"Export {variables[0]}." if variables else config_hint)
        is_exported = endpoint.api_key_origin is SettingOrigin.ENVIRONMENT
        action = "Export a valid API key, or unset the variable and" if is_exported else "Get a valid API key and"
        message = self._format_message(f"{self._server} refused the API key in {endpoint.api_key_source}")
        return AuthenticationError(message, f"{action} store one with: {self._program} setup")

    def _create_output_limit_error(self, max_output_tokens: int) -> OutputLimitError:
        error_type = CreditLimitError if self._status_code == 402 else OutputLimitError
        error = error_type(self._format_message(f"{self._server} refused the output token limit"), "", self._text)
        error.max_output_tokens = max_output_tokens
        return error

    def _create_context_error(self) -> ContextOverflowError:
        error = ContextOverflowError(
            self._format_message(f"The input is too long for the context of {self._endpoint.model}"),
            f"Send less, clear the conversation with `{self._program} reset`, or use a larger model with -m.",
        )
        if self._matches_pattern("token|n_ctx|context"):  # HTTP 413 may state a limit in bytes
            error.context_tokens = self._find_token_count(_CONTEXT_LIMIT_PATTERNS)
            error.request_tokens = self._find_token_count(_REQUEST_SIZE_PATTERNS)
        return error

    def _create_retryable_error(self) -> RetryableError:
        delay_seconds = retry.get_requested_delay(self._headers)
        if body_delay := re.search(r'"retryDelay": "([\d.]+)s"', self._text):
            delay_seconds = retry.parse_duration(body_delay[1])
        summary = f"{self._server} {'is limiting requests' if self._status_code == 429 else 'failed'}"
        return RetryableError(self._format_message(summary), "Try again shortly.", delay_seconds)

    def _create_model_error(self) -> ModelNotFoundError:
        endpoint, program = self._endpoint, self._program
        list_command = f"{program} model list" + (
            "" if endpoint.provider is CUSTOM_PROVIDER else f" {endpoint.provider.name}"
        )
        hint = f"Choose another: {list_command}, then {program} model set ID"
        if endpoint.model_origin is SettingOrigin.ENVIRONMENT:
            hint = f"See `{list_command}`. Change Q_MODEL, or unset it and run: {program} model set ID"
        summary = f"{self._server} has no model {endpoint.model} (set by {endpoint.model_source})"
        return ModelNotFoundError(self._format_message(summary), hint)


def _extract_reason(fields: Json, endpoint: ModelEndpoint, env: Environment) -> str:
    """Return the server's own explanation, redacted, on one line."""
    metadata = fields.get("metadata")
    upstream_error = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter
    reason = upstream_error or fields.get("message") or fields.get("detail") or fields.get("code") or ""
    redact = create_redactor(env, known_secrets=[endpoint.api_key])
    return format_single_line(redact(str(reason)), _MAX_REASON_LENGTH).rstrip(".")
