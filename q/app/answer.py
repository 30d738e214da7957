"""The path of a question, from its options to its stored turn."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import suppress

from q.agent.command_warnings import check_answer, check_fix
from q.agent.loop import AgentResult, preview_agent_request, run_agent_loop
from q.agent.prompt_builder import PromptBuilder
from q.app.agent_setup import build_agent_request, create_output_spec, create_tool_executor
from q.app.answer_commands import delete_answer_commands, save_answer_commands
from q.app.conversation import load_prompt, save_turn
from q.app.grant_store import GrantStore
from q.app.model_selection import describe_expected_model, resolve_model
from q.app.options import QueryMode, QueryOptions
from q.app.recent_commands import load_history
from q.app.services import Services
from q.app.tool_selection import match_pattern, select_tools
from q.core.code_blocks import find_code_blocks
from q.core.errors import MissingApiKeyError, QError
from q.core.events import CitationMarkerEvent, Event, NoticeEvent, OutputTruncatedEvent, TextEvent, VerbatimTextEvent
from q.core.text import strip_control_sequences
from q.shell_integration.command_record import CommandRecord
from q.shell_integration.dialect import get_shell_dialect


def answer_question(options: QueryOptions, services: Services) -> Iterator[Event]:
    delete_answer_commands(services.env)
    prompt, conversation = yield from load_prompt(options, services)
    if not options.output_schema and (match := (yield from match_pattern(prompt, options, services))):
        from q.app.matched_tool import run_matched_tool

        yield from run_matched_tool(match, prompt, conversation, options, services)
        return

    tools = yield from select_tools(prompt, options, services)
    try:
        model = yield from resolve_model(prompt, tools, options, services)
    except MissingApiKeyError as error:
        yield from _answer_without_model(error, prompt, options, services)
        return

    output_spec = create_output_spec(options, services)
    request = build_agent_request(prompt, tools, output_spec, options, services)
    if options.dry_run:
        yield from preview_agent_request(request, model)
        return

    events = run_agent_loop(request, model, create_tool_executor(prompt, options, services))
    result = yield from (events if output_spec.streams_text else _withhold_text(events))
    if options.mode is QueryMode.ANSWER:
        yield from check_answer("".join(message.text_content for message in result.turn[1:]))
    yield from save_turn(result.turn, model.name, conversation, options, services)
    yield from GrantStore(options, services).save_follow_up_grants()
    _save_commands(result, prompt, options, services)
    if result.error:
        raise result.error
    yield from output_spec.parse_output(result.answer, result.is_truncated, services.env)


def generate_command(options: QueryOptions, services: Services) -> Iterator[Event]:
    """Yield `options.text` as one command line, in the `fix` of a DiagnosisEvent."""
    return answer_question(options._replace(mode=QueryMode.COMMAND), services)


def _answer_without_model(
    error: MissingApiKeyError, prompt: PromptBuilder, options: QueryOptions, services: Services
) -> Iterator[Event]:
    """Answer a plain question from the local manual pages, or raise `error`."""
    from q.diagnosis.manual_pages import answer_from_manual

    yield describe_expected_model(options, services)
    if options.output_schema:
        raise error
    if options.mode is QueryMode.ANSWER and not options.history_count and prompt.commands:
        yield from _diagnose_offline(error, prompt.commands[0].record, services)
        return
    is_plain = options.mode is QueryMode.ANSWER and not (prompt.has_attachments or options.builtin_tools)
    if not is_plain or (answer := answer_from_manual(prompt.question, services.env)) is None:
        raise error
    yield TextEvent(strip_control_sequences(answer))


def _diagnose_offline(error: MissingApiKeyError, record: CommandRecord, services: Services) -> Iterator[Event]:
    from q.app.offline_diagnosis import diagnose_offline

    diagnosis, notices = diagnose_offline(record, services.env)
    yield from notices
    if not diagnosis.cause:
        raise error
    redact = services.create_redactor()
    yield NoticeEvent(f"Explaining: {record.format_label(redact)}")
    yield VerbatimTextEvent(redact(strip_control_sequences(f"{diagnosis.cause}\n{diagnosis.fix or ''}")))
    yield from check_fix(diagnosis.fix, record, services.env)


def _save_commands(result: AgentResult, prompt: PromptBuilder, options: QueryOptions, services: Services) -> None:
    if not (options.saves_commands and find_code_blocks(result.answer)):
        return
    from q.agent.proposed_commands import list_answer_commands
    from q.app.fix_learning import save_proposal

    commands = list_answer_commands(result.answer, get_shell_dialect(services.shell_name, services.env))
    failed_command = options.explained_command and options.explained_command.command
    # A model that saw no secret cannot repeat one, and what looks like one is its placeholder.
    redact = str if options.redact else services.create_redactor()
    commands = [redact(command) for command in commands if command != failed_command]
    failures = [attachment.record for attachment in prompt.commands if attachment.record.has_failed]
    with suppress(OSError, QError):
        save_answer_commands(commands, services.env)
        if len(commands) == len(failures) == 1:
            save_proposal(commands[0], failures[0], load_history(services.env))


def _withhold_text(events: Generator[Event, None, AgentResult]) -> Generator[Event, None, AgentResult]:
    while True:
        try:
            event = next(events)
        except StopIteration as stop:
            result: AgentResult = stop.value
            return result
        if not isinstance(event, TextEvent | CitationMarkerEvent | OutputTruncatedEvent):
            yield event
