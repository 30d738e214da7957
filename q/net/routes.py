"""Selects the proxy and the trusted certificates for a URL, from a request's environment."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, urlsplit

from q.core.environment import Environment
from q.core.errors import ConfigError, NetworkError
from q.net import certificates

if TYPE_CHECKING:
    import ssl

_DEFAULT_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


class Route(NamedTuple):
    """Everything that determines how a server is reached. Requests share a connection only if their routes are equal.

    `address` is the IP address to connect to instead of `hostname`, or "".
    """

    uses_tls: bool
    hostname: str
    port: int
    address: str
    proxy_variable: str
    proxy_url: str
    certificate_sources: certificates.CertificateSources

    @property
    def first_hop(self) -> tuple[str, int]:
        """The host and port that the socket connects to."""
        if not self.proxy_url:
            return self.target_host, self.port
        proxy = urlsplit(self.proxy_url)
        return proxy.hostname or "", proxy.port or _DEFAULT_PROXY_PORTS[proxy.scheme]

    @property
    def target_host(self) -> str:
        """The server's IP address or name, in ASCII."""
        host = self.address or self.hostname
        return host if host.isascii() else host.encode("idna").decode()

    @property
    def target_authority(self) -> str:
        return f"[{self.target_host}]:{self.port}" if ":" in self.target_host else f"{self.target_host}:{self.port}"

    @property
    def proxy_uses_tls(self) -> bool:
        return self.proxy_url.startswith("https:")

    @property
    def is_forwarded(self) -> bool:
        """True if a proxy receives the request itself, instead of opening a tunnel."""
        return self.proxy_url.startswith("http") and not self.uses_tls

    def get_ssl_context(self) -> ssl.SSLContext:
        return certificates.get_ssl_context(self.certificate_sources)


def resolve_route(env: Environment, url: str, address: str = "", bypass_proxy: bool = False) -> Route:
    if not is_http_url(url):  # the message omits `url`, which may contain a secret
        raise NetworkError("Invalid URL: expected an http:// or https:// URL.", "Check it for stray characters.")
    url_parts = urlsplit(url)
    uses_tls = url_parts.scheme == "https"
    port = url_parts.port or (443 if uses_tls else 80)
    proxy = ("", "") if bypass_proxy else _select_proxy(env, url_parts)
    return Route(uses_tls, url_parts.hostname or "", port, address, *proxy, certificates.get_certificate_sources(env))


def _select_proxy(env: Environment, url_parts: SplitResult) -> tuple[str, str]:
    """Return the name of the proxy variable that applies and the proxy's URL, or two empty strings."""
    names = (f"{url_parts.scheme}_proxy", f"{url_parts.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    variable = next((name for name in names if env.get_variable(name)), None)
    if not variable or _matches_no_proxy(url_parts, env.get_variable("no_proxy") or env.get_variable("NO_PROXY")):
        return "", ""
    scheme, _, authority = env.get_variable(variable).rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    if scheme not in _DEFAULT_PROXY_PORTS or not is_http_url(f"http://{authority}"):
        # The message omits the value, which may contain a password.
        raise ConfigError(
            f"Invalid {variable}: expected an http://, https:// or socks5:// URL.", "Correct or unset it."
        )
    return variable, f"{scheme}://{authority}"


def _matches_no_proxy(url_parts: SplitResult, no_proxy: str) -> bool:
    """urllib handles names and ports, but not CIDR ranges, bare IPv6 addresses, or a `*` within a list."""
    from ipaddress import ip_address, ip_network
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    for pattern in no_proxy.replace(",", " ").split():
        with suppress(ValueError):
            if pattern == "*" or ip_address(url_parts.hostname or "") in ip_network(pattern, strict=False):
                return True
    return bool(proxy_bypass_environment(url_parts.netloc.rpartition("@")[2], {"no": no_proxy}))


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
