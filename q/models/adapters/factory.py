"""Selects the adapter for a provider's protocol."""

from __future__ import annotations

from q.models.adapters.base import ProviderAdapter
from q.models.endpoint import ModelEndpoint
from q.models.profiles import ModelProfile
from q.models.request import ModelRequest


def create_adapter(endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> ProviderAdapter:
    """Only the module of the adapter in use is imported."""
    match endpoint.provider.protocol:
        case "anthropic":
            from q.models.adapters.anthropic import AnthropicAdapter

            return AnthropicAdapter(endpoint, profile, request)
        case "chat":
            from q.models.adapters.chat_completions import ChatCompletionsAdapter

            return ChatCompletionsAdapter(endpoint, profile, request)
        case "gemini":
            from q.models.adapters.gemini import GeminiAdapter

            return GeminiAdapter(endpoint, profile, request)
        case "ollama":
            from q.models.adapters.ollama import OllamaAdapter

            return OllamaAdapter(endpoint, profile, request)
        case "perplexity":
            from q.models.adapters.perplexity import PerplexityAdapter

            return PerplexityAdapter(endpoint, profile, request)
        case "responses":
            from q.models.adapters.responses import ResponsesAdapter

            return ResponsesAdapter(endpoint, profile, request)
