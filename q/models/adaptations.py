"""Lists the profile changes that could make a server accept a request that it rejected.

To make another part of a request optional, add its `ModelProfile` field, and a rule to `_RULES`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from q.core.errors import BadRequestError
from q.models.adapters.base import ProviderAdapter
from q.models.profiles import Json
from q.models.provider_errors import CreditLimitError, OutputLimitError, SearchQuotaError
from q.models.request import choose_context_tokens

_MIN_CONTEXT_TOKENS = 2_048

_TOOLS = r"tool|function|search|grounding"
_TOOLS_UNSUPPORTED = r"support|not (allowed|enabled|available|permitted)|enable-auto-tool-choice|--jinja"
_THINKING = (
    r"reasoning(?!_content|_details|\.encrypted)|think|thought(?!.?signature)|effort|chat_template_kwargs|output_config"
)
_THINKING_VALUE = r"\b(none|minimal|low|medium|high|value|level|mandatory|disabled|adaptive|summar(y|ies))\b"
_OUTPUT_SCHEMA = r"schema|(\b|_)format\b|grammar|structured|mime.?type|json.?mode|output_config|\"text\"|'text'"
_FEATURE_UNSUPPORTED = r"not support|unsupported|unavailable|not (available|enabled|implemented|permitted)|unknown"
_SCHEMA_CONTENT = r"keyword|propert|\$ref|invalid (json )?schema|\.schema|pattern|conversion|recursi|complex|root"
_UNKNOWN_FIELD = (
    r"(unknown|unrecognized|unexpected|extra|additional|unsupported|requested)[ _](\w+ )?"
    r"(field|param|argument|propert|input|key|forbidden)"
)


class Adaptation(NamedTuple):
    """`changes` are `ModelProfile` fields. `description` completes the sentence "Asking again ..."."""

    changes: Json
    description: str
    is_noticeable: bool = False  # whether the user loses something that they expect
    is_lasting: bool = True  # whether it also applies to later questions


_WITHOUT_OUTPUT_SCHEMA = Adaptation({"supports_json_schema": False}, "without native structured output", False, False)


class Rejection(NamedTuple):
    """`adapter` holds the rejected request, and the profile that it was built with."""

    adapter: ProviderAdapter
    error: BadRequestError

    def mentions_pattern(self, pattern: str) -> bool:
        return re.search(pattern, self.error.server_response, re.I) is not None


def list_adaptations(rejection: Rejection) -> list[Adaptation]:
    """Return alternatives, starting with the one that loses least."""
    if isinstance(rejection.error, SearchQuotaError):
        return [Adaptation({"supports_search": False}, "without web search")]
    if isinstance(rejection.error, OutputLimitError):
        return list(_lower_output_limit(rejection.adapter, rejection.error))
    groups = [group for rule in _RULES if (group := list(rule(rejection)))]
    adaptations = [adaptation for group in groups for adaptation in group]
    # One error can cover several parts, and stay the same until all of them are gone.
    return [*adaptations, _combine_adaptations([group[-1] for group in groups])] if len(groups) > 1 else adaptations


def _combine_adaptations(adaptations: list[Adaptation]) -> Adaptation:
    return Adaptation(
        {name: value for adaptation in adaptations for name, value in adaptation.changes.items()},
        " and ".join(adaptation.description for adaptation in adaptations),
        any(adaptation.is_noticeable for adaptation in adaptations),
        all(adaptation.is_lasting for adaptation in adaptations),
    )


def _lower_output_limit(adapter: ProviderAdapter, error: OutputLimitError) -> Iterator[Adaptation]:
    limit, is_balance = error.max_output_tokens, isinstance(error, CreditLimitError)
    if limit < (adapter.profile.max_output_tokens or limit + 1):
        description = f"with a limit of {limit:,} output tokens"
        yield Adaptation({"max_output_tokens": limit}, description, is_noticeable=is_balance, is_lasting=not is_balance)


def _reduce_context_size(rejection: Rejection) -> Iterator[Adaptation]:
    profile = rejection.adapter.profile
    if profile.min_context_tokens and rejection.mentions_pattern("memory"):
        tokens = choose_context_tokens(rejection.adapter.request, profile)
        while (tokens := tokens // 2) >= _MIN_CONTEXT_TOKENS:
            yield Adaptation({"context_tokens": tokens}, f"with a context of {tokens:,} tokens")


def _remove_output_schema(rejection: Rejection) -> Iterator[Adaptation]:
    adapter = rejection.adapter
    if not (adapter.build_schema_fields() and rejection.mentions_pattern(_OUTPUT_SCHEMA)):
        return
    # An error about this schema's content says nothing about the schema of the next question.
    is_lasting = rejection.mentions_pattern(_FEATURE_UNSUPPORTED) and not rejection.mentions_pattern(_SCHEMA_CONTENT)
    is_tool_conflict = rejection.mentions_pattern(_TOOLS) and (adapter.request.tools or adapter.request.web_search)
    if is_tool_conflict and adapter.request.tools:
        yield _WITHOUT_OUTPUT_SCHEMA._replace(changes={"supports_json_schema_with_tools": False}, is_lasting=is_lasting)
    yield _WITHOUT_OUTPUT_SCHEMA._replace(is_lasting=is_lasting and not is_tool_conflict)


def _remove_unmentioned_output_schema(rejection: Rejection) -> Iterator[Adaptation]:
    """Servers reject a schema in many words, and instructions can replace it, so any error is worth one attempt."""
    if rejection.adapter.build_schema_fields() and not rejection.mentions_pattern(_OUTPUT_SCHEMA):
        yield _WITHOUT_OUTPUT_SCHEMA


def _omit_optional_fields(rejection: Rejection) -> Iterator[Adaptation]:
    adapter = rejection.adapter
    for name in adapter.optional_fields:
        is_suspected = rejection.mentions_pattern(rf"\b{name}\b|include_usage|encrypted.content") or _names_no_field(
            rejection
        )
        if is_suspected and name in adapter.build_body():
            yield Adaptation({"omitted_fields": [*adapter.profile.omitted_fields, name]}, f"without {name}")


def _names_no_field(rejection: Rejection) -> bool:
    """Return True if the server rejected a field without saying which."""
    return rejection.mentions_pattern(_UNKNOWN_FIELD) and not rejection.mentions_pattern(f"{_THINKING}|{_TOOLS}")


def _add_reasoning_content(rejection: Rejection) -> Iterator[Adaptation]:
    is_missing = rejection.mentions_pattern(
        r"reasoning_content.{0,60}(passed back|missing|required)|missing.{0,20}reasoning_content"
    )
    if is_missing and not rejection.adapter.profile.requires_reasoning_content:
        yield Adaptation({"requires_reasoning_content": True}, "with reasoning_content")


def _change_thinking(rejection: Rejection) -> Iterator[Adaptation]:
    profile, request = rejection.adapter.profile, rejection.adapter.request
    if not (rejection.mentions_pattern(_THINKING) or _names_no_field(rejection)):
        return
    if request.tools and profile.requires_no_reasoning_with_tools:
        yield Adaptation({"requires_no_reasoning_with_tools": False}, "without reasoning_effort none")
        return
    if request.tools and rejection.mentions_pattern(r"tools.*reasoning_effort"):
        changes = {"requires_no_reasoning_with_tools": True}
        yield Adaptation(changes, "with reasoning_effort none", is_noticeable=request.think)
    if not (options := profile.get_thinking_options(request.think, has_tools=False)):
        return
    field = "thinking_on_options" if request.think else "thinking_off_options"
    is_lasting = not rejection.mentions_pattern(r"\bblocks?\b")  # That error is about this conversation's messages.
    if rejection.mentions_pattern(_THINKING_VALUE):
        for index in range(1, len(options)):
            yield Adaptation({field: list(options[index:])}, "with another thinking level", False, is_lasting)
    yield Adaptation({field: []}, "without the thinking option", request.think, is_lasting)


def _disable_streaming(rejection: Rejection) -> Iterator[Adaptation]:
    if rejection.adapter.request.stream and rejection.mentions_pattern(r"\bstream(ing)?\b"):
        yield Adaptation({"supports_streaming": False}, "without streaming")


def _merge_system_message(rejection: Rejection) -> Iterator[Adaptation]:
    pattern = r"(system|developer).?(role|message|prompt|instruction)|\brole\b.{0,60}\bsystem\b|roles must alternate"
    if rejection.adapter.request.system and rejection.mentions_pattern(pattern):
        yield Adaptation({"supports_system_message": False}, "with the system prompt in the user message")


def _remove_search_or_tools(rejection: Rejection) -> Iterator[Adaptation]:
    request = rejection.adapter.request
    if not rejection.mentions_pattern(_TOOLS):
        return
    if request.has_optional_search:
        field = "supports_search_with_tools" if request.tools else "supports_search"
        yield Adaptation({field: False}, "without web search")
    if request.tools:
        # An error about one tool's schema says nothing about the tools of the next question.
        is_lasting = rejection.mentions_pattern(_TOOLS_UNSUPPORTED) and not rejection.mentions_pattern("schema")
        without_tools = Adaptation({"supports_tools": False}, "without tools", True, is_lasting)
        yield without_tools
        if request.has_optional_search:
            yield without_tools._replace(changes={"supports_tools": False, "supports_search": False})


_RULES: tuple[Callable[[Rejection], Iterator[Adaptation]], ...] = (
    _reduce_context_size,
    _remove_output_schema,
    _omit_optional_fields,
    _add_reasoning_content,
    _change_thinking,
    _disable_streaming,
    _merge_system_message,
    _remove_search_or_tools,
    _remove_unmentioned_output_schema,
)
