"""Makes earlier turns valid for the current model, whichever model produced them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import count

from q.core.messages import MediaFile, Message, MessagePart, ToolCall, ToolResult, Turn, generate_call_id
from q.core.text import format_single_line
from q.models.adapters.base import ProviderAdapter, parse_arguments
from q.models.provider_errors import InvalidToolCallError
from q.models.request import ModelRequest

MAX_HISTORY_FILES = 10
MAX_MEDIA_CHARACTERS = 20_000_000  # of base64, including the files of the new question


def normalize_history(
    history: list[Turn], adapter: ProviderAdapter, tool_names: Collection[str] | None = None, include_media: bool = True
) -> list[Message]:
    """Return the messages to send before those of `adapter.request`. Calls to tools not in `tool_names` become text."""
    turns = (turn if _uses_only_tools(turn, tool_names) else convert_calls_to_text(turn) for turn in history)
    messages = list(_replace_invalid_ids([message for turn in turns for message in _ensure_answer(turn)], adapter))
    new_characters = sum(len(file.data) for message in adapter.request.messages for file in message.media_files)
    media_types = adapter.profile.media_types if include_media else ()
    return _omit_excess_files(messages, MAX_MEDIA_CHARACTERS - new_characters, media_types)


def _ensure_answer(turn: Turn) -> Turn:
    """An imported session can hold a question without an answer, and some servers require alternating roles."""
    return [*turn, Message("model", ["[This was not answered.]"])] if turn[-1].role == "user" else turn


def _uses_only_tools(turn: Turn, tool_names: Collection[str] | None) -> bool:
    return tool_names is None or all(call.name in tool_names for message in turn for call in message.tool_calls)


def convert_calls_to_text(turn: Turn) -> Turn:
    """Return `turn` with its tool calls and results as text in the user message.

    Some servers reject calls to tools that are not offered, and a model that sees such a call tends to repeat it.
    """
    question, *responses = turn
    calls = (call for message in responses for call in message.tool_calls)
    results = (result for message in responses for result in message.tool_results)
    result_texts = [
        f"<tool_result>\n{call.display_text} gave:\n{result.text_content}\n</tool_result>"
        for call, result in zip(calls, results, strict=False)
    ]
    answer_texts: list[MessagePart] = [message.text_content for message in responses if message.text_content]
    answers = [Message("model", answer_texts)] if answer_texts else []
    return [Message("user", [*question.parts, *result_texts]), *answers]


def build_rejected_call_messages(error: InvalidToolCallError, text: str, request: ModelRequest) -> list[Message]:
    """Return the rejected call, preceded by `text`, and a result that tells the model what was wrong with it.

    Return [] if the model's output is not a call to a tool that `request` offers.
    """
    generated = parse_arguments(error.generated_text)
    if not any(tool.name == generated.get("name") for tool in request.tools):
        return []
    call = ToolCall(generate_call_id(), generated["name"], parse_arguments(generated.get("arguments")))
    result = ToolResult(call.id, call.name, {"error": f"The call was not run. {error.server_reason}."})
    return [Message("model", [text, call] if text else [call]), Message("tool", [result])]


def _replace_invalid_ids(messages: list[Message], adapter: ProviderAdapter) -> Iterator[Message]:
    """Replace each call id that is a duplicate, or that the server would reject."""
    used_ids = {call.id for message in adapter.request.messages for call in message.tool_calls}
    generated_ids = (f"q{number:08}" for number in count())
    new_ids: dict[str, str] = {}
    for message in messages:
        for call in message.tool_calls:
            new_id = call.id
            while new_id in used_ids or not adapter.is_call_id(new_id):
                new_id = next(generated_ids)
            used_ids.add(new_id)
            new_ids[call.id] = new_id
        parts = [
            part._replace(id=new_ids[part.id]) if isinstance(part, ToolCall | ToolResult) else part
            for part in message.parts
        ]
        yield message._replace(parts=parts)


def _omit_excess_files(messages: list[Message], max_characters: int, media_types: Collection[str]) -> list[Message]:
    """Replace the media files that do not fit, or whose type is not in `media_types`, with a placeholder."""
    retained_ids: set[int] = set()
    for file in reversed([file for message in messages for file in message.media_files]):
        if file.type in media_types and len(file.data) <= max_characters and len(retained_ids) < MAX_HISTORY_FILES:
            max_characters -= len(file.data)
            retained_ids.add(id(file))

    def replace_omitted_file(part: MessagePart) -> MessagePart:
        if isinstance(part, MediaFile) and id(part) not in retained_ids:
            return f"[{format_single_line(part.name)} was attached here, and is no longer shown to you.]"
        return part

    return [message._replace(parts=[*map(replace_omitted_file, message.parts)]) for message in messages]
