"""Ollama's address, and what its native API reports about a model."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from q.core.environment import Environment
from q.core.errors import QError
from q.core.host import ClientHost
from q.models.endpoint import ModelEndpoint, join_url

_DEFAULT_PORTS = {"": "11434", "http": "80", "https": "443"}  # by scheme
_LOOPBACK_HOSTS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # for each address that means "any"
_DETAILS_TIMEOUT_SECONDS = 10


class ModelDetails(NamedTuple):
    """A field is None if the server did not report it."""

    context_tokens: int | None = None
    has_vision: bool | None = None


def parse_ollama_host(value: str) -> str:
    """Return the URL for an OLLAMA_HOST of `value`, by the rules of Ollama's envconfig/config.go."""
    value = value.strip().strip("\"'").strip()
    scheme, _, address = ("https://ollama.com" if value == "ollama.com" else value).rpartition("://")
    authority, _, path = address.partition("/")
    user_info, separator, host_and_port = authority.rpartition("@")
    match = re.fullmatch(r"(\[.*\]|[^:]*):([^:]*)", host_and_port)
    host, port = (match[1], match[2]) if match else (host_and_port, "")
    if not (re.fullmatch("[0-9]{1,5}", port) and int(port) < 65_536):
        port = _DEFAULT_PORTS.get(scheme, _DEFAULT_PORTS[""])
    host = _LOOPBACK_HOSTS.get(host.strip("[]"), host.strip("[]"))
    host = f"[{host}]" if ":" in host else host
    return f"{scheme or 'http'}://{user_info}{separator}{host}:{port}/{path}".rstrip("/")


def build_native_url(base_url: str, path: str) -> str:
    """`base_url` may end in /v1, where the model list is. The native API is one level above."""
    return join_url(re.sub(r"/v1/*(?=$|\?)", "", base_url), path)


def fetch_model_details(
    endpoint: ModelEndpoint, headers: dict[str, str], env: Environment, host: ClientHost
) -> ModelDetails:
    """Ask /api/show. Errors are ignored, because the chat request reports them."""
    from q.net.exchange import HttpExchange

    url, body = build_native_url(endpoint.base_url, "/api/show"), {"model": endpoint.model}
    try:
        with HttpExchange(
            env,
            url,
            headers,
            body,
            timeout_seconds=_DETAILS_TIMEOUT_SECONDS,
            bypass_proxy=endpoint.bypass_proxy,
            host=host,
        ) as exchange:
            details = json.loads(exchange.read_text())
        model_info, capabilities = details.get("model_info") or {}, details.get("capabilities")
        context_tokens = int(model_info.get(f"{model_info.get('general.architecture')}.context_length", 0))
        return ModelDetails(context_tokens or None, "vision" in capabilities if capabilities else None)
    except (QError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return ModelDetails()
