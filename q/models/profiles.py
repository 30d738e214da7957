"""What each model accepts and needs. Adapters read a `ModelProfile`, and never a provider name or a model id."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from q.core.environment import Environment
from q.models.catalog import MANAGED_PROVIDER, Provider
from q.models.local import DEFAULT_CONTEXT_TOKENS

Json = dict[str, Any]

_IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
_PDF_TYPES = frozenset({"application/pdf"})
_TEXT_ONLY_CHAT_MODELS = r"(?i)gpt-oss|codestral|nemotron-3-super|deepseek-(chat|reasoner|r1|v3|v4-pro)"
_PROVIDERS_WITHOUT_PDFS = ("deepseek", "gguf", "groq", "nvidia", "xai")
_REQUIRED_OUTPUT_TOKENS = 16_000  # for an API that requires a limit

# Ollama allocates memory for the whole context, so q asks for no more than a request needs, within these bounds.
_OLLAMA_MIN_CONTEXT_TOKENS = 8_192
_OLLAMA_MAX_CONTEXT_TOKENS = 32_768

# Provider name, a pattern for the start of a model id, and its input limit. The first match applies.
_CONTEXT_TOKENS = (
    ("openai", r"gpt-6", 922_000),
    ("anthropic", r"claude-\w+-4-[0-5]\b", 200_000),
    ("anthropic", r"claude-(haiku|sonnet|opus)-[45]", 1_000_000),
    ("google", r"gemini-([34]|(flash|flash-lite|pro)-latest)", 1_048_576),
    ("xai", r"grok-4\.3", 1_000_000),
    ("xai", r"grok-4\.[5-7]", 500_000),
    ("groq", r"openai/gpt-oss", 131_072),
    ("mistral", r"mistral-(small|medium)-latest", 262_144),
    ("deepseek", r"deepseek-(flash|v4)", 1_000_000),
)


class ModelProfile(NamedTuple):
    """A capability is assumed unless the model is known to lack it. `negotiation` corrects a wrong assumption.

    `thinking_on_options` and `thinking_off_options` hold alternative body fields, best first. Only the first is sent.
    """

    context_tokens: int | None = None  # None if unknown
    min_context_tokens: int = 0  # nonzero if each request sets its own context size, up to `context_tokens`
    max_output_tokens: int | None = None  # None sends no limit
    may_truncate_input: bool = False  # whether the server may cut an oversized prompt without an error
    media_types: frozenset[str] = _IMAGE_TYPES | _PDF_TYPES
    pdf_part_type: Literal["file", "document_url"] = "file"  # in Chat Completions
    supports_streaming: bool = True
    supports_system_message: bool = True
    supports_tools: bool = True
    supports_json_schema: bool = True  # native structured output
    supports_json_schema_with_tools: bool = True  # False if the constraint is rejected, or prevents tool calls
    requires_object_schema: bool = False  # whether the root of a native schema must have the type object
    call_id_pattern: str = r"[A-Za-z0-9_-]{1,40}"
    has_search_api: bool = True
    supports_search: bool = True  # whether to offer search unasked
    supports_search_with_tools: bool = True
    supports_search_with_tools_and_thinking: bool = True
    has_search_quota: bool = False  # whether offering search can itself cause HTTP 429
    thinking_on_options: Sequence[Json] = ()
    thinking_off_options: Sequence[Json] = ()
    requires_no_reasoning_with_tools: bool = False
    requires_reasoning_content: bool = False  # on every assistant message
    requires_cache_marker: bool = False  # whether the provider caches a prompt only on request
    omitted_fields: Sequence[str] = ()  # optional top-level body fields that the server rejects

    def can_search(self, has_tools: bool, think: bool) -> bool:
        """Return True if web search may be offered, and then withdrawn after a tool call."""
        if not has_tools:
            return self.supports_search
        is_compatible = self.supports_search_with_tools_and_thinking or not think
        return self.supports_search and self.supports_search_with_tools and is_compatible

    def can_enforce_schema(self, schema: Json, has_tools: bool) -> bool:
        """Return True if a request may ask for native structured output with `schema`."""
        has_valid_root = schema.get("type") == "object" or not self.requires_object_schema
        return self.supports_json_schema and has_valid_root and (self.supports_json_schema_with_tools or not has_tools)

    def get_thinking_options(self, think: bool, has_tools: bool) -> Sequence[Json]:
        if has_tools and self.requires_no_reasoning_with_tools:
            return _list_chat_efforts("none")
        return self.thinking_on_options if think else self.thinking_off_options


def get_model_profile(provider: Provider, model: str, env: Environment) -> ModelProfile:
    """Return the built-in profile, without anything learned from the server."""
    match provider.protocol:
        case "anthropic":
            profile = _build_anthropic_profile(model)
        case "chat":
            profile = _build_chat_profile(provider, model, env)
        case "gemini":
            profile = _build_gemini_profile(model.removeprefix("models/"))
        case "ollama":
            profile = _build_ollama_profile(model, env)
        case "perplexity":
            profile = _build_perplexity_profile(model)
        case "responses":
            profile = _build_responses_profile(model)
    limits = (tokens for name, pattern, tokens in _CONTEXT_TOKENS if name == provider.name and re.match(pattern, model))
    return profile._replace(context_tokens=next(limits, profile.context_tokens))


def _build_anthropic_profile(model: str) -> ModelProfile:
    adaptive = {"thinking": {"type": "adaptive", "display": "summarized"}}
    budgeted = {"thinking": {"type": "enabled", "budget_tokens": 2048}}
    low_effort = {"output_config": {"effort": "low"}}
    always_thinks = bool(re.match(r"claude-((sonnet|opus)-5-[5-9]|fable|mythos)", model))
    off_options: list[Json] = [low_effort] if always_thinks else []
    if model.startswith("claude-haiku-5"):
        off_options = [{"thinking": {"type": "disabled"}}, low_effort]
    return ModelProfile(
        requires_cache_marker=True,
        max_output_tokens=_REQUIRED_OUTPUT_TOKENS,
        # Signed thinking is bound to the tool list, so withdrawing search would invalidate it.
        supports_search_with_tools=not always_thinks,
        supports_search_with_tools_and_thinking=False,
        thinking_on_options=[budgeted] if re.match(r"claude-\w+-4-[0-5]\b", model) else [adaptive, budgeted],
        thinking_off_options=off_options,
    )


def _build_gemini_profile(model: str) -> ModelProfile:
    """Any id that is not known to precede Gemini 3, such as `gemini-flash-latest`, is taken as current."""
    is_legacy = bool(re.match(r"gemini-[12]\b|gemini-pro$|gemma", model))
    on_configs: list[Json] = [{"includeThoughts": True}]
    off_configs: list[Json] = []
    if not is_legacy:
        on_configs.insert(0, {"thinkingLevel": "HIGH", "includeThoughts": True})
        has_minimal_level = re.match(r"gemini-3(\.[156])?-flash", model)
        off_configs = [{"thinkingLevel": level} for level in (("MINIMAL", "LOW") if has_minimal_level else ("LOW",))]
    return ModelProfile(
        supports_json_schema_with_tools=not is_legacy,
        supports_search_with_tools=not is_legacy,
        has_search_quota=True,
        thinking_on_options=[{"generationConfig": {"thinkingConfig": config}} for config in on_configs],
        thinking_off_options=[{"generationConfig": {"thinkingConfig": config}} for config in off_configs],
    )


def _build_responses_profile(model: str) -> ModelProfile:
    # A reasoning summary needs a verified organization.
    on_options = [{"reasoning": {"effort": "medium", "summary": "auto"}}, *_list_nested_efforts("medium", "high")]
    profile = ModelProfile(
        requires_object_schema=True,
        thinking_on_options=on_options,
        thinking_off_options=_list_nested_efforts(*_list_lowest_openai_efforts(model)),
    )
    return profile._replace(media_types=frozenset()) if re.match(r"gpt-3|gpt-oss|o[13]-mini", model) else profile


def _list_lowest_openai_efforts(model: str) -> tuple[str, ...]:
    """Each model accepts its own subset of efforts, so an unknown model gets none."""
    if re.match(r"gpt-6(\.\d+)?-(luna|terra)|gpt-6-sol", model):
        return "none", "low"
    return ("low",) if re.match(r"gpt-6(\.\d+)?-(sol|astra)|gpt-oss", model) else ()


def _build_perplexity_profile(model: str) -> ModelProfile:
    return ModelProfile(
        max_output_tokens=_REQUIRED_OUTPUT_TOKENS if model.startswith("anthropic/") else None,
        requires_object_schema=True,
        thinking_on_options=_list_nested_efforts("medium"),
    )


def _build_ollama_profile(model: str, env: Environment) -> ModelProfile:
    configured_tokens = _read_token_count(env, "OLLAMA_CONTEXT_LENGTH")
    return ModelProfile(
        context_tokens=configured_tokens or _OLLAMA_MAX_CONTEXT_TOKENS,
        min_context_tokens=configured_tokens or _OLLAMA_MIN_CONTEXT_TOKENS,
        media_types=frozenset() if re.search(_TEXT_ONLY_CHAT_MODELS, model) else _IMAGE_TYPES,
        supports_json_schema_with_tools=False,
        has_search_api=False,
        thinking_on_options=[{"think": True}],
        thinking_off_options=[{"think": "low" if "gpt-oss" in model else False}],  # gpt-oss cannot stop thinking
    )


def _build_chat_profile(provider: Provider, model: str, env: Environment) -> ModelProfile:
    is_text_only = provider is MANAGED_PROVIDER or re.search(_TEXT_ONLY_CHAT_MODELS, model)
    image_types = frozenset() if is_text_only else _IMAGE_TYPES
    unprefixed_model = model.rpartition("/")[2]
    profile = ModelProfile(
        may_truncate_input=True,
        requires_cache_marker=provider.name == "openrouter" and model.startswith("anthropic/"),
        media_types=image_types | (frozenset() if provider.name in _PROVIDERS_WITHOUT_PDFS else _PDF_TYPES),
        supports_json_schema_with_tools=False,
        has_search_api=False,
        thinking_on_options=_list_chat_efforts("medium", "high"),
        thinking_off_options=_list_chat_efforts(*_list_lowest_openai_efforts(unprefixed_model)),
    )
    match provider.name:
        case "deepseek":
            return profile._replace(
                thinking_on_options=[{"thinking": {"type": "enabled"}}],
                thinking_off_options=[{"thinking": {"type": "disabled"}}],
                requires_reasoning_content=True,
            )
        case "gguf" | "llamacpp":  # llama-server ignores reasoning_effort
            managed_tokens = _read_token_count(env, "LLAMA_ARG_CTX_SIZE", DEFAULT_CONTEXT_TOKENS)
            return profile._replace(
                context_tokens=managed_tokens if provider is MANAGED_PROVIDER else None,
                may_truncate_input=False,
                thinking_on_options=[{"chat_template_kwargs": {"enable_thinking": True}}],
                thinking_off_options=[{"chat_template_kwargs": {"enable_thinking": False}}],
            )
        case "groq":
            return profile._replace(
                thinking_on_options=_list_chat_efforts("medium", "default"),
                thinking_off_options=profile.thinking_off_options or _list_chat_efforts("none", "low"),
            )
        case "mistral":  # It reports usage without stream_options, and rejects unknown fields.
            return profile._replace(
                pdf_part_type="document_url",
                call_id_pattern="[A-Za-z0-9]{9}",
                thinking_on_options=_list_chat_efforts("high"),
                omitted_fields=["stream_options"],
            )
        case "openrouter":
            return profile._replace(
                thinking_on_options=_list_nested_efforts("medium"),
                thinking_off_options=_list_nested_efforts(
                    *_list_lowest_openai_efforts(unprefixed_model) or ("none", "low")
                ),
            )
        case "xai":
            always_thinks = re.match(r"grok-4\.[5-9]", model)
            return profile._replace(
                thinking_off_options=_list_chat_efforts("low") if always_thinks else _list_chat_efforts("none", "low")
            )
    is_recent_gpt = bool(re.match(r"gpt-(5\.[46]|6)", unprefixed_model))
    return profile._replace(requires_no_reasoning_with_tools=is_recent_gpt)


def _list_chat_efforts(*efforts: str) -> list[Json]:
    return [{"reasoning_effort": effort} for effort in efforts]


def _list_nested_efforts(*efforts: str) -> list[Json]:
    return [{"reasoning": {"effort": effort}} for effort in efforts]


def _read_token_count(env: Environment, variable: str, default: int | None = None) -> int | None:
    """Return the value of `variable`, or `default` if it is not a number. Zero lets the server choose: return None."""
    value = env.get_variable(variable).strip()
    return int(value) or None if re.fullmatch("[0-9]{1,9}", value) else default
