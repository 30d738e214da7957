"""The providers that q knows, and their models."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple


class Provider(NamedTuple):
    name: str
    label: str
    protocol: Literal["anthropic", "chat", "gemini", "ollama", "perplexity", "responses"]
    default_base_url: str
    key_variables: tuple[str, ...]
    models: tuple[str, ...] = ()  # the first is the default
    model_id_pattern: str = "(?!)"  # matches the start of an id that needs no provider prefix
    base_url_variable: str = ""
    requires_api_key: bool = True
    has_public_model_list: bool = False  # if so, requesting the list cannot verify an API key
    invalid_key_status: int = 401

    @property
    def base_url_setting(self) -> str:
        """The variable or config key that sets the base URL."""
        return self.base_url_variable or f"baseUrls.{self.name}"


# fmt: off
PROVIDERS = {provider.name: provider for provider in (
    Provider("openai", "OpenAI", "responses", "https://api.openai.com/v1", ("OPENAI_API_KEY",),
             ("gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"), r"gpt|chatgpt|o\d", "OPENAI_BASE_URL"),
    Provider("anthropic", "Anthropic", "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",),
             ("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"), "claude|anthropic", "ANTHROPIC_BASE_URL"),
    Provider("google", "Gemini", "gemini", "https://generativelanguage.googleapis.com",
             ("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-neon"),
             "gemini", "GOOGLE_GEMINI_BASE_URL"),
    Provider("perplexity", "Perplexity", "perplexity", "https://api.perplexity.ai",
             ("PERPLEXITY_API_KEY", "PPLX_API_KEY"), ("perplexity/sonar",), "sonar|pplx", "PERPLEXITY_BASE_URL",
             has_public_model_list=True),
    Provider("xai", "xAI", "chat", "https://api.x.ai/v1", ("XAI_API_KEY",), ("grok-4.3", "grok-4.7"), "grok"),
    Provider("groq", "Groq", "chat", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",),
             ("openai/gpt-oss-20b", "openai/gpt-oss-120b")),
    Provider("mistral", "Mistral", "chat", "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",),
             ("mistral-small-latest", "mistral-large-latest"), "mistral|codestral|magistral|ministral"),
    Provider("deepseek", "DeepSeek", "chat", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",),
             ("deepseek-flash", "deepseek-v4-pro"), "deepseek"),
    Provider("openrouter", "OpenRouter", "chat", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",),
             ("openai/gpt-6-luna",), has_public_model_list=True),
    Provider("nvidia", "NVIDIA", "chat", "https://integrate.api.nvidia.com/v1", ("NVIDIA_API_KEY",),
             ("openai/gpt-oss-20b",), has_public_model_list=True, invalid_key_status=403),
    Provider("ollama", "Ollama", "ollama", "http://localhost:11434/v1", (),
             base_url_variable="OLLAMA_HOST", requires_api_key=False),
    Provider("lmstudio", "LM Studio", "chat", "http://localhost:1234/v1", (),
             base_url_variable="LMSTUDIO_BASE_URL", requires_api_key=False),
    Provider("llamacpp", "llama.cpp", "chat", "http://localhost:8080/v1", (),
             base_url_variable="LLAMACPP_BASE_URL", requires_api_key=False),
    Provider("gguf", "llama-server", "chat", "", (), requires_api_key=False),  # q runs it, and chooses its address
    Provider("local", "The server", "chat", "http://localhost:8080/v1", ("Q_API_KEY",),
             base_url_variable="Q_BASE_URL", requires_api_key=False),
)}
# fmt: on
MANAGED_PROVIDER = PROVIDERS["gguf"]
CUSTOM_PROVIDER = PROVIDERS["local"]
SELF_HOSTED_PROVIDERS = tuple(PROVIDERS[name] for name in ("ollama", "lmstudio", "llamacpp"))

_PROVIDER_ALIASES = {"gemini": "google"}
_DATE_SUFFIX = r"(-\d{4}-?\d\d-?\d\d)?"

# Provider name, model id pattern, last day of service ("" if past but unknown), and successor.
_RETIRED_MODELS = (
    ("openai", r"gpt-4o(-mini)?-search-preview", "2026-07-23", "gpt-6-luna"),
    ("openai", r"gpt-3\.5-turbo|gpt-4|gpt-4-turbo|gpt-4\.1-nano|o1|o3-mini|o4-mini", "2026-10-23", "gpt-6-luna"),
    ("openai", r"gpt-5(-mini|-nano)?|o3", "2026-12-11", "gpt-6-luna"),
    ("openai", r"gpt-4(o|\.1)(-mini)?", "2027-01-14", "gpt-6-luna"),
    ("anthropic", r"claude-3.*|claude-sonnet-4-0|claude-opus-4-1", "", "claude-haiku-5-5"),
    ("anthropic", r"claude-sonnet-4-5", "2026-11-30", "claude-sonnet-5-6"),
    ("anthropic", r"claude-opus-4-5", "2027-01-22", "claude-opus-5-6"),
    ("google", r"gemini-(1\.5|2\.0)-.*", "", "gemini-3.5-flash-lite"),
    ("google", r"gemini-2\.5-(pro|flash)", "2026-12-01", "gemini-3.8-flash"),
    ("perplexity", r"sonar|(perplexity/)?sonar-(pro|reasoning-pro|deep-research)", "2026-09-27", "perplexity/sonar"),
    ("nvidia", r"nvidia/nemotron-3-super-120b-a12b", "", "openai/gpt-oss-20b"),
)


def split_model_id(model_id: str) -> tuple[Provider, str] | None:
    """Split `provider/model` into the provider and the id to send. Return None if there is no provider prefix."""
    prefix, _, model = model_id.partition("/")
    provider = PROVIDERS.get(_PROVIDER_ALIASES.get(prefix.lower(), prefix.lower()))
    if not (provider and model):
        return None
    # Perplexity's ids start with the model's vendor, even when that is Perplexity.
    return provider, f"perplexity/{model}" if provider.name == "perplexity" and "/" not in model else model


def infer_provider(model_id: str) -> Provider | None:
    matches = (provider for provider in PROVIDERS.values() if re.match(provider.model_id_pattern, model_id, re.I))
    return next(matches, None)


def format_model_id(provider: Provider, model: str) -> str:
    """Return the shortest id that resolves to `provider` and `model`."""
    is_sufficient = split_model_id(model) == (provider, model) if "/" in model else infer_provider(model) is provider
    return model if is_sufficient else f"{provider.name}/{model}"


def find_successor(provider: Provider, model: str, today: str) -> str | None:
    """Return the replacement for `model` if it was retired before the ISO date `today`."""
    for provider_name, pattern, last_day, successor in _RETIRED_MODELS:
        is_retired = provider_name == provider.name and last_day < today
        if is_retired and re.fullmatch(f"({pattern}){_DATE_SUFFIX}", model, re.I):
            return successor
    return None


def list_known_models() -> dict[str, Provider]:
    return {format_model_id(provider, model): provider for provider in PROVIDERS.values() for model in provider.models}


def is_search_model(model_id: str) -> bool:
    """Return True for a model that always searched the web. A user who names one expects a search."""
    return re.match(r"(?i)(openai/)?gpt-4o(-mini)?-search-preview|sonar\b|perplexity/sonar-", model_id) is not None
