"""Every expected failure. Each class has a stable `code`, which `--json` reports as `errorCode`.

Raise a subclass, never `QError` itself. docs/agents.md lists the codes, and a test keeps that list complete.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar, Self


class QError(Exception):
    """A failure to report to the user. `message` says what failed, and `hint` how to fix it."""

    code: ClassVar[str] = "error"
    exit_status: ClassVar[int] = 1
    hint_separator: ClassVar[str] = " "  # between `message` and `hint` on stderr

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def replace_message(self, message: str, hint: str | None = None) -> Self:
        """Return a copy with the same class and code. `hint=None` keeps the current hint."""
        error = type(self)(message, self.hint if hint is None else hint)
        vars(error).update(vars(self) | vars(error))
        return error


class UsageError(QError):
    """The command line is invalid."""

    code = "usage"
    exit_status = 2
    hint_separator = "\n"


class ConfigError(QError):
    """config.json, a role, or an environment variable has an invalid value."""

    code = "invalid_config"


class InputError(QError):
    """A file, stdin or a request argument is unreadable or invalid."""

    code = "invalid_input"


class InputTooLargeError(InputError):
    code = "input_too_large"


class NotFoundError(QError):
    """A named session, role, tool, file or program does not exist."""

    code = "not_found"


class SystemCallError(QError):
    """An operating system call failed."""

    code = "system_error"


class StorageError(QError):
    """A file in the state directory is unusable."""

    code = "storage_error"


class ShellIntegrationError(QError):
    """The shell hooks are not loaded, or have no record of the requested command."""

    code = "shell_integration_error"


class TerminalRequiredError(QError):
    """The operation needs a terminal, and there is none."""

    code = "terminal_required"


class CredentialError(QError):
    """The keyring or a key command failed, or a stored API key is malformed."""

    code = "credential_error"


class MissingApiKeyError(QError):
    """No provider has an API key. Offline answers are still possible."""

    code = "missing_api_key"
    hint_separator = "\n"


class NetworkError(QError):
    """A request failed below HTTP, and a retry would not help."""

    code = "network_error"


class RetryableError(QError):
    """A transient network or provider failure. `retry_after_seconds` is the delay that the server requested."""

    code = "temporarily_unavailable"

    def __init__(self, message: str, hint: str = "", retry_after_seconds: float | None = None) -> None:
        super().__init__(message, hint)
        self.retry_after_seconds = retry_after_seconds


class StreamTimeoutError(RetryableError):
    """A response stream was silent for longer than its timeout."""

    code = "stream_timeout"


class ProviderError(QError):
    """The provider returned an error that no subclass describes."""

    code = "provider_error"


class AuthenticationError(ProviderError):
    """The provider rejected the API key."""

    code = "authentication_failed"


class QuotaExceededError(ProviderError):
    code = "quota_exceeded"


class ModelNotFoundError(ProviderError):
    code = "model_not_found"


class ContextLengthError(ProviderError):
    """The request exceeds the model's context length."""

    code = "context_length_exceeded"


class BadRequestError(ProviderError):
    """The provider rejected a part of the request. `server_response` is its error object, as JSON."""

    code = "bad_request"

    def __init__(self, message: str, hint: str = "", server_response: str = "") -> None:
        super().__init__(message, hint)
        self.server_response = server_response


class MalformedStreamError(ProviderError):
    """The response is incomplete, corrupt, or not in the provider's protocol."""

    code = "malformed_response"


class ModelRefusalError(ProviderError):
    """The model declined to answer, or a content filter blocked the answer."""

    code = "model_refused"


class ModelOutputError(QError):
    """The model's answer is empty, or does not have the requested form."""

    code = "invalid_model_output"


class LocalModelError(QError):
    """Downloading a model file or running llama-server failed."""

    code = "local_model_error"


class ToolError(QError):
    """A tool is invalid, or a tool call failed."""

    code = "tool_error"


class ToolRoundLimitError(ToolError):
    code = "tool_round_limit"


class PermissionDeniedError(QError):
    """The user declined, or approval was required and could not be requested."""

    code = "permission_denied"


class DaemonError(QError):
    """The daemon stopped during an answer."""

    code = "daemon_error"


class CancelledError(QError):
    """The user pressed Ctrl-C."""

    code = "interrupted"
    exit_status = 130

    def __init__(self, message: str = "Interrupted.", hint: str = "") -> None:
        super().__init__(message, hint)


class InternalError(QError):
    """An unexpected exception, which is a bug in q."""

    code = "internal_error"


def convert_exception(error: BaseException) -> QError:
    """Return `error` as a QError. The text of an unexpected exception is omitted, since it may contain a secret."""
    if isinstance(error, QError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return CancelledError()
    if isinstance(error, OSError):
        return SystemCallError(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        )
    return InternalError(f"An unexpected {type(error).__name__} stopped q.", "This is a bug; -d shows the traceback.")
