"""The address guard: resolves a host name, and refuses addresses that are not public."""

from __future__ import annotations

import socket
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from q.core.background_task import BackgroundTask
from q.core.errors import NetworkError

Resolver = Callable[[str], list[str]]

_IPV4_EMBEDDING_NETWORKS = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))
_GLOBAL_UNICAST_NETWORK = ip_network("2000::/3")
# Some versions of Python report these as global. The single address is Azure's metadata service.
_RESERVED_NETWORKS = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "3fff::/20")))


class BlockedAddressError(NetworkError):
    """A host resolves to a private, loopback or reserved address."""


def is_global(address: str) -> bool:
    """Return True if `address`, or the IPv4 address that it embeds, is a public unicast address."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if any(ip in network for network in _IPV4_EMBEDDING_NETWORKS):
            ip = IPv4Address(ip.packed[-4:])
        elif ip.sixtofour:
            ip = ip.sixtofour
        elif ip not in _GLOBAL_UNICAST_NETWORK:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _RESERVED_NETWORKS)


def resolve_hostname(hostname: str) -> list[str]:
    return [str(address[0]) for *_, address in socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)]


def resolve_public_address(hostname: str, timeout_seconds: float, resolver: Resolver = resolve_hostname) -> str:
    """Return the IP address to connect to. Raise BlockedAddressError if any address of `hostname` is not public.

    Connecting by name would resolve `hostname` again, possibly to an unchecked address.
    """
    try:
        addresses = BackgroundTask(lambda: resolver(hostname)).wait_for_result(timeout_seconds)
    except TimeoutError as error:
        raise NetworkError(f"The DNS lookup of {hostname} timed out.", "Check the network.") from error
    except (OSError, ValueError) as error:
        raise NetworkError(f"Cannot resolve the host {hostname}.", "Check the URL and the network.") from error
    for address in addresses:
        if not is_global(address):
            label = hostname if hostname == address else f"{hostname} ({address})"
            raise BlockedAddressError(
                f"Blocked: {label} is a private, loopback or reserved address.",
                "If the tool is meant to reach it, add the tool again with --allow-private-network.",
            )
    return addresses[0]
