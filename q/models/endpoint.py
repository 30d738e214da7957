"""The address, model id and API key that a request is sent with."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import urlsplit

from q.core.text import MASK
from q.models.catalog import CUSTOM_PROVIDER, Provider

_CREDENTIAL_PARAMETER = r"(?i)([?&][\w.-]*(?:key|token|secret|password|sig|signature|code|auth)=)[^&]+"


class SettingOrigin(Enum):
    """Where a setting came from, as far as that changes what q does or advises."""

    DEFAULT = auto()
    ENVIRONMENT = auto()
    OTHER = auto()


class ModelEndpoint(NamedTuple):
    """`api_key_source` and `model_source` are display text only. Decisions use the two `origin` fields."""

    provider: Provider
    model: str
    base_url: str
    api_key: str = ""
    api_key_source: str = ""
    model_source: str = ""
    bypass_proxy: bool = False
    api_key_origin: SettingOrigin = SettingOrigin.OTHER
    model_origin: SettingOrigin = SettingOrigin.OTHER

    @property
    def server_name(self) -> str:
        """The subject of an error message about this endpoint."""
        if self.provider is CUSTOM_PROVIDER:
            return f"The server at {urlsplit(self.base_url).netloc.rpartition('@')[2]}"
        return self.provider.label

    @property
    def base_url_hint(self) -> str:
        return f"Check the URL in {self.provider.base_url_setting}."


def join_url(base_url: str, path: str) -> str:
    """Append `path` to the path of `base_url`. Both may have a query string, and the result has both."""
    base, _, base_query = base_url.partition("#")[0].partition("?")
    path, _, path_query = path.partition("?")
    query = "&".join(filter(None, (base_query, path_query)))
    return f"{base.rstrip('/')}{path}{'?' if query else ''}{query}"


def remove_url_credentials(url: str) -> str:
    """Return `url` for display: without user information, and with the values of credential parameters masked."""
    url = re.sub(r"^(\w+://)?[^?]*@", r"\1", url)
    if "?" not in url:
        return url
    return re.sub(_CREDENTIAL_PARAMETER, rf"\1{MASK}", url)
