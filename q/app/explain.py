"""Explains a command's result: an offline rule if one has a fix, and otherwise a model."""

from __future__ import annotations

from q.agent.command_warnings import check_fix
from q.app.answer_commands import delete_answer_commands
from q.app.offline_diagnosis import diagnose_offline
from q.app.recent_commands import check_output_captured
from q.core.errors import MissingApiKeyError, QError
from q.core.events import DiagnosisEvent, NoticeEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from q.app.options import QueryOptions
    from q.app.services import Services
    from q.core.events import Event
    from q.shell_integration.command_record import CommandRecord


def explain_failure(
    record: CommandRecord,
    build_options: Callable[[], QueryOptions],
    services: Services,
    *,
    offline: bool = False,
    prefer_model: bool = False,
) -> Iterator[Event]:
    """Yield a DiagnosisEvent for `record`, unless this is a dry run.

    `build_options` is called only if a model is needed, because importing QueryOptions would slow the offline fix.
    """
    delete_answer_commands(services.env)
    yield from check_output_captured(record, services.env)
    diagnosis, notices = diagnose_offline(record, services.env)
    yield from notices
    cause, fix = diagnosis.cause, diagnosis.fix
    if not (cause or record.status or any(record.pipestatus)):
        cause = "The command succeeded."
    if not offline and (prefer_model or not fix):
        try:
            yield from _explain_with_model(record, build_options(), services)
            return
        except QError as error:
            if cause is None:
                raise
            if not isinstance(error, MissingApiKeyError):
                yield DiagnosisEvent(cause, None, "rule")
                raise
            if prefer_model:
                yield NoticeEvent(str(error))
    yield DiagnosisEvent(cause, fix, diagnosis.source)
    yield from check_fix(fix, record, services.env)


def _explain_with_model(record: CommandRecord, options: QueryOptions, services: Services) -> Iterator[Event]:
    from q.app.answer import answer_question
    from q.app.options import QueryMode

    return answer_question(options._replace(mode=QueryMode.EXPLAIN, explained_command=record), services)
