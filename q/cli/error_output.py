"""Reports a failure on stderr, and in the JSON object if one was requested."""

from __future__ import annotations

from q.core.errors import convert_exception
from q.core.text import strip_control_sequences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment
    from q.core.host import ClientHost

# The keys that a command's JSON object has even after a failure, besides `error` and `errorCode`.
_EMPTY_FIELDS_BY_COMMAND: dict[tuple[str, ...], dict[str, object]] = {
    ("last",): {"command": None, "status": None, "cwd": None, "output": None, "capture": "none"}
}


def report_error(exception: Exception, env: Environment, host: ClientHost) -> int:
    """Print `exception` on stderr, and return its exit status."""
    host.record_error(exception)
    error = convert_exception(exception)
    line = f"{env.program_name}: {error.message}{error.hint_separator}{error.hint}".rstrip()
    host.error_stream.write(strip_control_sequences(line) + "\n")
    return error.exit_status


def write_json_error(argv: list[str], exception: BaseException, env: Environment, host: ClientHost) -> None:
    """If `argv` requests JSON, print the error object for a command line that could not be parsed or run."""
    joined_options = (f"{flag}={value}" for flag, value in zip(argv, argv[1:], strict=False))  # noqa: RUF007
    if not {"--json", "--format=json"} & {*argv, *joined_options}:
        return
    from contextlib import suppress

    from q.cli.grammar import ASK, EXPLAIN
    from q.cli.parser import find_intended_command
    from q.output.json_output import AnswerJsonRenderer, ExplanationJsonRenderer, JsonRenderer

    command, streams = find_intended_command(argv, env), (host.output_stream, host.error_stream)
    renderer: JsonRenderer
    if command is EXPLAIN:
        renderer = ExplanationJsonRenderer(env, *streams)
    elif command is ASK or "--json" not in command.options_by_flag:
        renderer = AnswerJsonRenderer(env, *streams)
    else:
        renderer = JsonRenderer(env, *streams, _EMPTY_FIELDS_BY_COMMAND.get(command.words, {}))
    with suppress(OSError):  # the error is also reported on stderr
        renderer.finish_output(convert_exception(exception))
