"""Converts the exceptions of httpx, httpcore and socksio to q's errors."""

from __future__ import annotations

import ssl

import httpcore
from socksio import SOCKSError

from q.core import limits
from q.core.errors import NetworkError, QError, RetryableError
from q.core.text import format_single_line
from q.net.proxy_tunnel import ProxyAuthenticationError, ProxyTimeoutError
from q.net.routes import Route


def describe_destination(authority: str, route: Route) -> str:
    return f"{authority} through the proxy in {route.proxy_variable}" if route.proxy_url else authority


def convert_transport_error(error: Exception, authority: str, route: Route) -> QError | None:
    """Return the QError for a failed request to `authority`, or None if `error` is not a transport error."""
    from q.net.response import httpx

    destination = describe_destination(authority, route)
    match error:
        case _ if is_read_timeout(error):
            return NetworkError(f"{destination} sent nothing for {limits.READ_TIMEOUT_SECONDS} seconds.", "Ask again.")
        case httpcore.ConnectError(args=[ssl.SSLCertVerificationError() as cause]):
            reason = cause.verify_message.rstrip(".")
            hint = "If a private certificate authority signed it, set SSL_CERT_FILE to that authority's PEM file."
            return NetworkError(f"The certificate of {destination} failed verification ({reason}).", hint)
        case ProxyAuthenticationError():
            message = f"The proxy in {route.proxy_variable} refused its user name or password."
            return NetworkError(message, "Give them as in http://NAME:PASSWORD@HOST:PORT.")
        case ProxyTimeoutError():
            hint = f"Check the proxy, or unset {route.proxy_variable}."
            return NetworkError(f"Cannot reach {destination} ({error}).", hint)
        case httpcore.ConnectError() | httpcore.ConnectTimeout() | httpcore.ProxyError() | SOCKSError():
            hint = "Check the network, the address, and that the server is running."
            return RetryableError(f"Cannot reach {destination} ({_format_reason(error)}).", hint)
        case httpx.InvalidURL() | httpcore.LocalProtocolError() | UnicodeError():
            # The text of these exceptions can quote a header, including the API key.
            hint = "Check the URL and the API key for stray characters."
            return NetworkError(f"The request to {destination} cannot be sent.", hint)
        case httpcore.NetworkError() | httpcore.ProtocolError() | httpcore.TimeoutException() | httpx.HTTPError():
            message = f"The response from {destination} was cut short ({_format_reason(error)})."
            return RetryableError(message, "Ask again.")
    return None


def is_read_timeout(error: Exception) -> bool:
    """Return True if `error` is the client's read timeout. A ReadTimeout with an errno is from TCP_USER_TIMEOUT."""
    return isinstance(error, httpcore.ReadTimeout) and "Errno" not in str(error)


def _format_reason(error: Exception) -> str:
    return format_single_line(str(error).rpartition("] ")[2], 100).rstrip(".") or type(error).__name__
