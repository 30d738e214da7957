"""Attaches stdin, and the files that -f and `@PATH` name, to a question."""

from __future__ import annotations

from q.cli import options
from q.cli.query import parse_max_input
from q.core import limits
from q.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.app.options import QueryOptions
    from q.app.services import Services
    from q.cli.parser import ParsedArguments
    from q.reduction.reducer import TextReducer

_STDIN_PATHS = ("-", "/dev/stdin")


def should_read_stdin(arguments: ParsedArguments, services: Services) -> bool:
    return not arguments.is_disabled(options.STDIN) and services.host.has_stdin


def read_stdin_text(arguments: ParsedArguments, services: Services) -> TextReducer | None:
    """Return all of stdin as text, even if it is binary, or None if it is empty or must not be read."""
    if not should_read_stdin(arguments, services):
        return None
    from q.cli import input_reader

    content = services.host.run_in_client(
        input_reader.read_stdin_text,
        services.env,
        _get_encoding_name(arguments),
        parse_max_input(arguments) or limits.MAX_ATTACHMENT_BYTES,
    )
    return content if content.input_byte_count else None


def attach_input(query: QueryOptions, arguments: ParsedArguments, services: Services) -> QueryOptions:
    """Return `query` with stdin and the files of -f, unless it already has them."""
    paths = arguments.get_values(options.FILE)
    patterns = [path for path in paths if path not in _STDIN_PATHS]
    with_stdin = patterns != paths or should_read_stdin(arguments, services)
    if query.has_input or not (patterns or with_stdin):
        return query
    if with_stdin and not (query.dry_run or query.phrase_tool_result is False):
        from q.app.warmup import preconnect_to_provider

        preconnect_to_provider(services.env, query.model)  # while the pipe's producer runs
    return _add_attachments(query, patterns, with_stdin, arguments, services)


def attach_referenced_paths(query: QueryOptions, arguments: ParsedArguments, services: Services) -> QueryOptions:
    """Return `query` with the files that its text names with `@PATH`, and name them on stderr."""
    if "@" not in query.text:
        return query
    from q.cli.path_references import find_referenced_paths
    from q.core.text import format_single_line

    if not (paths := find_referenced_paths(query.text, services.env)):
        return query
    query = _add_attachments(query, paths, False, arguments, services)
    names = format_single_line(services.create_redactor()(", ".join(paths)))
    services.host.error_stream.write(f"{services.env.program_name}: Attached: {names}\n")
    return query


def _add_attachments(
    query: QueryOptions, patterns: list[str], with_stdin: bool, arguments: ParsedArguments, services: Services
) -> QueryOptions:
    from binascii import b2a_base64

    from q.app.options import TextFile
    from q.cli.input_reader import read_attachments
    from q.core.messages import MediaFile

    max_budget_bytes = query.max_input_bytes or services.user_config.max_input_bytes or limits.MAX_ATTACHMENT_BYTES
    encoding_name = _get_encoding_name(arguments)
    text_files, media_files, stdin_content = [*query.text_files], [*query.media_files], query.stdin_content
    attached_names = {file.name for file in text_files} | {file.name for file in media_files}
    for name, content in services.host.run_in_client(
        read_attachments, services.env, patterns, with_stdin, encoding_name, max_budget_bytes
    ):
        if name in attached_names:
            continue
        if isinstance(content, tuple):
            media_type, data = content
            file_name = name or f"stdin.{media_type.partition('/')[2]}"
            media_files.append(MediaFile(file_name, media_type, b2a_base64(data, newline=False).decode()))
        elif name:
            text_files.append(TextFile(name, content))
        elif content.input_byte_count and (query.text or not content.is_blank):  # `echo "$UNSET" | q` is no question
            stdin_content = content
    return query._replace(stdin_content=stdin_content, text_files=text_files, media_files=media_files)


def reject_empty_stdin(query: QueryOptions, arguments: ParsedArguments, services: Services) -> None:
    """On a terminal, raise InputError if stdin was the only input of `query`, and was empty or whitespace.

    The model would otherwise answer about earlier input in the conversation. A caller with no terminal, such as an
    agent or cron, often leaves an empty pipe on stdin without meaning to send anything.
    """
    if arguments.has_option(options.FILE) or not should_read_stdin(arguments, services):
        return
    has_content = query.media_files or (query.stdin_content and not query.stdin_content.is_blank)
    if not has_content and (services.host.error_stream.isatty() or services.host.output_stream.isatty()):
        hint = "If the command writes to stderr, pipe it with `2>&1 |`. To ask without stdin, use -n."
        raise InputError("stdin was empty, so nothing was sent.", hint)


def _get_encoding_name(arguments: ParsedArguments) -> str:
    return arguments.get_text(options.ENCODING) or "utf-8"
