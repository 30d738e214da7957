"""The event for an answer that is a JSON value."""

from q.core.events import VerbatimTextEvent
from q.output.json_format import format_json


class JsonValueEvent(VerbatimTextEvent):
    """`text` is `value` on one line, so that a loop of questions writes JSON Lines."""

    def __init__(self, value: object) -> None:
        super().__init__(format_json(value, indent=None).rstrip("\n"))
        self.value = value
