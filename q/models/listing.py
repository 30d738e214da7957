"""Requests a provider's model list, and verifies an API key."""

from __future__ import annotations

import json
from urllib.parse import urlencode

from q.core.environment import Environment
from q.core.errors import MalformedStreamError, ProviderError
from q.core.messages import Message
from q.core.text import format_single_line
from q.models.adapters.base import ProviderAdapter
from q.models.adapters.factory import create_adapter
from q.models.endpoint import ModelEndpoint, join_url
from q.models.profiles import Json, get_model_profile
from q.models.provider_errors import ErrorResponse, parse_error_body
from q.models.request import ModelRequest
from q.models.response_stream import PARSE_ERRORS
from q.net.exchange import HttpExchange

LIST_TIMEOUT_SECONDS = 20
MAX_LIST_PAGES = 100

_MINIMAL_REQUEST = ModelRequest("Answer in one word.", [Message("user", ["Ready?"])])


def list_models(endpoint: ModelEndpoint, env: Environment, timeout_seconds: float = LIST_TIMEOUT_SECONDS) -> list[str]:
    """Return the model ids, in the provider's order. `timeout_seconds` applies to each page."""
    adapter = _create_minimal_adapter(endpoint, env)
    model_ids: dict[str, None] = {}
    query = ""
    for _ in range(MAX_LIST_PAGES):
        url = join_url(endpoint.base_url, f"{adapter.model_list_path}?{query}")
        try:
            page = json.loads(_send_request(adapter, env, url, None, timeout_seconds))
            model_ids |= dict.fromkeys(map(format_single_line, adapter.parse_model_ids(page)))
            previous_query, query = query, _build_next_page_query(page)
        except PARSE_ERRORS as error:
            message = f"{endpoint.server_name} did not answer with a list of models."
            raise MalformedStreamError(message, endpoint.base_url_hint) from error
        if query in ("", previous_query):
            return list(filter(None, model_ids))
    raise MalformedStreamError(f"{endpoint.server_name} sent a model list of more than {MAX_LIST_PAGES} pages.")


def verify_api_key(endpoint: ModelEndpoint, env: Environment) -> None:
    """Raise AuthenticationError if the provider refuses the API key, or another QError if the check fails."""
    adapter = _create_minimal_adapter(endpoint, env)
    if endpoint.provider.has_public_model_list:
        _send_request(adapter, env, adapter.build_url(), adapter.build_protocol_body(), LIST_TIMEOUT_SECONDS)
    else:
        _send_request(adapter, env, join_url(endpoint.base_url, adapter.model_list_path), None, LIST_TIMEOUT_SECONDS)


def _create_minimal_adapter(endpoint: ModelEndpoint, env: Environment) -> ProviderAdapter:
    profile = get_model_profile(endpoint.provider, endpoint.model, env)
    return create_adapter(endpoint, profile, _MINIMAL_REQUEST)


def _build_next_page_query(page: Json) -> str:
    if page.get("nextPageToken"):
        return urlencode({"pageToken": page["nextPageToken"]})
    return urlencode({"after_id": page.get("last_id") or page["data"][-1]["id"]}) if page.get("has_more") else ""


def _send_request(
    adapter: ProviderAdapter, env: Environment, url: str, body: Json | None, timeout_seconds: float
) -> str:
    endpoint = adapter.endpoint
    headers = adapter.build_headers(endpoint.api_key)
    with HttpExchange(
        env, url, headers, body, timeout_seconds=timeout_seconds, bypass_proxy=endpoint.bypass_proxy
    ) as exchange:
        text, status_code, response_headers = exchange.read_text(), exchange.status_code, exchange.response_headers
    if status_code == 200:
        return text
    if status_code == 404 and body is None:
        raise ProviderError(f"{endpoint.server_name} has no list of models (HTTP 404).", endpoint.base_url_hint)
    raise ErrorResponse(endpoint, env, status_code, parse_error_body(text), response_headers).create_error()
