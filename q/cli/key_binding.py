"""The key binding. The explanation goes to stderr, and stdout gets the new edit buffer or nothing."""

from __future__ import annotations

from q.app.key_binding import handle_key_press
from q.cli import options
from q.cli.query import build_query_options, render_events
from q.core.events import DiagnosisEvent
from q.output.factory import create_renderer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.app.services import Services
    from q.cli.parser import ParsedArguments
    from q.core.events import Event


def handle_key_binding(arguments: ParsedArguments, services: Services) -> None:
    renderer = create_renderer(services.env, services.host, answer_stream=services.host.error_stream)
    renderer.shows_fix = False
    buffer, new_buffer = arguments.get_text(options.KEY_BINDING_BUFFER).strip(), ""

    def generate_events() -> Iterator[Event]:
        nonlocal new_buffer
        for event in handle_key_press(buffer, lambda: build_query_options(arguments, services.host), services):
            if isinstance(event, DiagnosisEvent) and event.fix:
                new_buffer = event.fix
            yield event

    render_events(generate_events(), renderer)
    services.host.output_stream.write(new_buffer)
