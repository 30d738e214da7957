"""Builds an operation's URL template. No text of the description can become a placeholder."""

from __future__ import annotations

import re
from urllib.parse import quote, urljoin, urlsplit

from q.net.routes import is_http_url
from q.tools.http.entry import InvalidEntryError
from q.tools.http.openapi.document import Node, get_list, get_object, get_text, require_object

TEMPLATE_VARIABLE = re.compile(r"\{([^{}]+)\}")


class MissingBaseUrlError(InvalidEntryError):
    """A server URL is relative, and the description was not downloaded."""


def resolve_base_url(owners: list[Node], source_url: str, base_url: str) -> str:
    """Return the URL of the first server that `owners` declare, or the user's `base_url`, without a final slash."""
    servers = next((get_list(owner, "servers") for owner in owners if owner.get("servers")), [{"url": "/"}])
    server = require_object(servers[0], "a server")
    if base_url:
        # A relative server URL, such as /api/v3, lacks only the origin.
        is_origin = re.fullmatch(r"https?://[^/]+/?", base_url)
        path = _fill_variables(server) if is_origin and re.match("/(?!/)", get_text(server, "url", 2000)) else ""
        return (base_url.rstrip("/") + path).rstrip("/")
    url = _fill_variables(server)
    if "://" not in url:
        if not source_url:
            raise MissingBaseUrlError(f"the server URL {url!r} is not absolute; give --base-url")
        source = urlsplit(source_url)
        try:
            url = urljoin(f"{source.scheme}://{source.netloc.rpartition('@')[2]}{source.path}", url or "/")
        except ValueError as error:
            raise InvalidEntryError(f"the server URL {url!r} is malformed; give --base-url") from error
    if not is_http_url(url) or re.search("[?#]", url):
        raise InvalidEntryError(f"the server URL {url!r} is not an http:// or https:// base URL; give --base-url")
    return url.rstrip("/")


def _fill_variables(server: Node) -> str:
    def get_default(match: re.Match[str]) -> str:
        variable = get_object(get_object(server, "variables"), match[1])
        if variable.get("default") is None:
            raise InvalidEntryError(f"the server variable {match[1]!r} has no default; give --base-url")
        return get_text(variable, "default", 2000)

    url = TEMPLATE_VARIABLE.sub(get_default, get_text(server, "url", 2000))
    return url.replace("{", "%7B").replace("}", "%7D")


def build_path_template(path: str, input_names: dict[str, str]) -> str:
    """Return `path` with a placeholder for each parameter. `input_names` maps a parameter to its input."""
    if not path.startswith("/"):
        raise InvalidEntryError("its path does not start with /")
    parts = TEMPLATE_VARIABLE.split(path)
    parts[::2] = [quote(literal, safe="/%:@!$&'()*+,;=?#", errors="replace") for literal in parts[::2]]
    parts[1::2] = [f"{{{{input.{input_names[name]}}}}}" for name in parts[1::2]]
    return "".join(parts)
