"""What the key binding does with the edit buffer. The last DiagnosisEvent's `fix` is the new buffer."""

from __future__ import annotations

from q.agent.command_warnings import check_command
from q.app import recent_commands
from q.app.answer_commands import load_answer_commands
from q.app.explain import explain_failure
from q.app.fix_learning import save_proposal
from q.core.events import DiagnosisEvent, WarningEvent
from q.shell_integration import runtime_files
from q.shell_integration.command_record import CommandRecord

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from q.app.options import QueryOptions
    from q.app.services import Services
    from q.core.events import Event
    from q.shell_integration.command_history import CommandHistory


def handle_key_press(buffer: str, build_options: Callable[[], QueryOptions], services: Services) -> Iterator[Event]:
    """Insert the last answer's next command, explain the recent failure, or turn `buffer` into a command."""
    env = services.env
    history = recent_commands.load_history(env) if env.get_variable("Q_SHELL_PID") or not buffer else None
    for event in _generate_events(buffer, history, build_options, services):
        yield event
        if isinstance(event, DiagnosisEvent) and event.fix and event.source == "model":
            from q.diagnosis.command_check import check_against_system

            record = CommandRecord(event.fix, 0, env.cwd)
            record = history.load_details(record) if history else record
            yield from map(WarningEvent, check_against_system(event.fix, env, {*record.aliases, *record.functions}))


def _generate_events(
    buffer: str, history: CommandHistory | None, build_options: Callable[[], QueryOptions], services: Services
) -> Iterator[Event]:
    env = services.env
    if history and (commands := load_answer_commands(history)) and (not buffer or buffer in commands):
        command = commands[(commands.index(buffer) + 1) % len(commands)] if buffer else commands[0]
        yield DiagnosisEvent(None, command, "model")
        yield from check_command(command, env)
        return

    *previous_id, previous_fix = (history and runtime_files.read_fields(history.get_file_path("key"))) or [""]
    if history and buffer in ("", previous_fix):
        record = recent_commands.load_command_to_explain(history, env)
        record_id = [str(record.command_id), record.command]
        is_repeated_press = record_id == previous_id
        if is_repeated_press or not buffer:
            yield recent_commands.announce_explanation(record)
            for event in explain_failure(record, build_options, services, prefer_model=is_repeated_press):
                if isinstance(event, DiagnosisEvent) and event.fix:
                    services.host.disable_replay()  # a replay would count as a repeated press
                    runtime_files.write_fields(history.get_file_path("key"), [*record_id, event.fix])
                    if event.source == "model":
                        save_proposal(event.fix, record, history)
                yield event
            return

    from q.app.answer import generate_command

    yield from generate_command(build_options()._replace(text=buffer), services)
