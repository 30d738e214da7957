"""A request to a model, independent of any protocol, and estimates of its size."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from q.core.messages import Message, ToolDefinition
from q.models.profiles import Json, ModelProfile

BYTES_PER_TOKEN = 3  # typical of logs and code; prose has about 4

_TOKENS_PER_MEDIA_FILE = 1_500
_ANSWER_TOKENS = 2_048
_THINKING_TOKENS = 6_144


class ModelRequest(NamedTuple):
    """If `is_search_forced`, the user asked for `web_search`, so it is never dropped."""

    system: str
    messages: list[Message]
    stream: bool = True
    think: bool = False
    web_search: bool = False
    tools: Sequence[ToolDefinition] = ()
    is_search_forced: bool = False
    output_schema: Json | None = None  # a JSON Schema for native structured output

    @property
    def has_optional_search(self) -> bool:
        return self.web_search and not self.is_search_forced

    @property
    def media_count(self) -> int:
        return sum(len(message.media_files) for message in self.messages)

    @property
    def byte_count(self) -> int:
        """The size of everything that takes up context, except media files."""
        tool_texts = (f"{tool.name}{tool.description}{json.dumps(tool.parameters)}" for tool in self.tools)
        return sum(map(_count_bytes, (self.system, *tool_texts))) + count_message_bytes(self.messages)

    def estimate_tokens(self) -> int:
        return self.byte_count // BYTES_PER_TOKEN + self.media_count * _TOKENS_PER_MEDIA_FILE

    def count_words(self) -> int:
        """Return a lower bound for the token count: tokenizers do not merge across these boundaries."""
        texts = (self.system, *(text for message in self.messages for text in _list_texts(message)))
        return sum(len(re.findall(r"[A-Za-z]+|[0-9]{1,3}", text)) for text in texts)


def count_message_bytes(messages: Sequence[Message]) -> int:
    return sum(_count_bytes(text) for message in messages for text in _list_texts(message))


def choose_context_tokens(request: ModelRequest, profile: ModelProfile) -> int:
    """Return a context size for `request` and its answer. Sizes double, since each new size reloads the model."""
    required_tokens = request.estimate_tokens() + _ANSWER_TOKENS + (_THINKING_TOKENS if request.think else 0)
    tokens = max(profile.min_context_tokens, 1 << (required_tokens - 1).bit_length())
    return min(tokens, profile.context_tokens or tokens)


def _list_texts(message: Message) -> list[str]:
    calls = [call.display_text for call in message.tool_calls]
    return [message.text_content, *calls, *(result.text_content for result in message.tool_results)]


def _count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
