"""A failure's cause and fix with no model: a learned fix, or else a rule's."""

from __future__ import annotations

from q.app.fix_learning import find_learned_fix
from q.core.errors import StorageError
from q.core.events import DiagnosisEvent, NoticeEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment
    from q.shell_integration.command_history import CommandHistory
    from q.shell_integration.command_record import CommandRecord

_MAX_HINT_OUTPUT_BYTES = 1 << 20  # rendering more would delay the prompt


def diagnose_offline(record: CommandRecord, env: Environment) -> tuple[DiagnosisEvent, list[NoticeEvent]]:
    """Return the diagnosis, whose `cause` and `fix` may be None, and a notice if the learned fixes are unreadable."""
    notices = []
    try:
        if learned_fix := find_learned_fix(record, env):
            cause = f"Learned on {learned_fix.date}: this succeeded after the same failure in this project."
            return DiagnosisEvent(cause, learned_fix.fix, "learned"), []
    except StorageError as error:
        notices.append(NoticeEvent(str(error)))
    from q.diagnosis.fixer import diagnose_failure

    if diagnosis := diagnose_failure(record, env):
        return DiagnosisEvent(diagnosis.cause, diagnosis.fix, "rule"), notices
    return DiagnosisEvent(None, None, "rule"), notices


def find_hint(history: CommandHistory, env: Environment) -> DiagnosisEvent | None:
    """Return the fix to show unasked after the newest command. A destructive one needs its warning, so is not shown."""
    records = history.list_commands()[:1]
    if history.is_newest_unrecorded or not (records and records[0].has_failed):
        return None
    if history.get_output_sizes(records).get(records[0].command_id, 0) > _MAX_HINT_OUTPUT_BYTES:
        return None
    if (record := history.load_details(records[0])).output == "":  # a silent failure, such as grep's, is a result
        return None
    diagnosis, _ = diagnose_offline(record, env)
    if not diagnosis.fix:
        return None
    from q.diagnosis.destructive_commands import get_destructive_reason

    return None if get_destructive_reason(diagnosis.fix, env.cwd, env.home_directory) else diagnosis
