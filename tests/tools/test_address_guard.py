"""The guard as a pure function, with a resolve_fake_host resolver, and against the tests' own loopback server."""

import socket
import threading

import pytest

from q.core.errors import NetworkError
from q.net import address_guard
from tests.support.api import ApiServer, create_api_response

NON_GLOBAL_ADDRESSES = """
    127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.64.0.1 100.127.255.255
    0.0.0.0 0.1.2.3 224.0.0.1 239.255.255.250 240.0.0.1 255.255.255.255 192.0.0.192 198.18.0.1 168.63.129.16
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 ff0e::1 2001:db8::1 2001::1 ::7f00:1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::808:808 2002:7f00:1::
    2002:c0a8:101::1 ::ffff:0:a00:1
""".split()  # noqa: SIM905
GLOBAL_ADDRESSES = ["8.8.8.8", "100.128.0.1", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"]


def test_only_global_addresses_are_allowed():
    assert [
        address for address in NON_GLOBAL_ADDRESSES + GLOBAL_ADDRESSES if address_guard.is_global(address)
    ] == GLOBAL_ADDRESSES


def test_every_address_of_host_is_checked():
    with pytest.raises(address_guard.BlockedAddressError, match=r"10\.0\.0\.1.*--allow-private-network"):
        address_guard.resolve_public_address("api.test", 1, lambda _: ["8.8.8.8", "10.0.0.1"])
    assert address_guard.resolve_public_address("api.test", 1, lambda _: GLOBAL_ADDRESSES) == GLOBAL_ADDRESSES[0]


def test_dns_timeout_and_failure_are_errors():
    released = threading.Event()
    with pytest.raises(NetworkError, match="timed out"):
        address_guard.resolve_public_address("api.test", 0.01, lambda _: released.wait(30))
    released.set()

    def raise_lookup_error(_):
        raise socket.gaierror

    with pytest.raises(NetworkError, match="Cannot resolve the host"):
        address_guard.resolve_public_address("api.test", 1, raise_lookup_error)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a@127.1"])
def test_loopback_is_blocked_in_every_notation(api_server, create_tool, host):
    entry = {"name": "fetch", "description": "d", "url": "{{input.url}}"}
    output = create_tool(entry).prepare_call({"url": f"http://{host}:{api_server.server_port}/"}).execute_call()
    assert "fetch" in output.error
    assert "--allow-private-network" in output.error
    assert not api_server.requests


def test_proxy_does_not_bypass_guard(api_server, create_tool):
    with ApiServer() as proxy:
        output = (
            create_tool(api_server.create_entry(allowPrivateNetwork=False), http_proxy=proxy.url)
            .prepare_call({})
            .execute_call()
        )
    assert "--allow-private-network" in output.error
    assert not proxy.requests + api_server.requests


@pytest.fixture
def dns_lookups(monkeypatch):
    """public.test is 127.0.0.1, which counts as global, and inner.test is 127.0.0.2, which does not."""
    hostnames, getaddrinfo = [], socket.getaddrinfo

    def resolve_fake_host(host, *args, **options):
        hostnames.append(host)
        return getaddrinfo({"public.test": "127.0.0.1", "inner.test": "127.0.0.2"}.get(host, host), *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_fake_host)
    monkeypatch.setattr(address_guard, "is_global", lambda address: address == "127.0.0.1")
    return hostnames


def test_host_is_resolved_once_and_kept_in_host_header(api_server, create_tool, dns_lookups):
    host = f"public.test:{api_server.server_port}"
    output = (
        create_tool(api_server.create_entry(url=f"http://{host}/", allowPrivateNetwork=False))
        .prepare_call({})
        .execute_call()
    )
    assert output.content["body"] == "passed"
    assert dns_lookups.count("public.test") == 1
    assert api_server.requests[0].headers["host"] == host


@pytest.mark.parametrize("allow_private", [False, True])
def test_each_redirect_is_checked(api_server, create_tool, dns_lookups, allow_private):
    api_server.responses = [create_api_response("", 302, location=f"http://inner.test:{api_server.server_port}/")]
    tool = create_tool(api_server.create_entry(url="{{input.url}}", allowPrivateNetwork=allow_private))
    assert (
        "Blocked: inner.test"
        in tool.prepare_call({"url": f"http://public.test:{api_server.server_port}/"}).execute_call().error
    )


def test_redirects_are_followed_without_headers_to_other_origins(api_server, create_tool):
    with ApiServer() as other_server:
        api_server.responses = [
            create_api_response("", 301, location="/moved"),
            create_api_response("", 307, location=other_server.url),
        ]
        tool = create_tool(api_server.create_entry(url="{{input.url}}", headers={"X-Team": "a"}))
        assert tool.prepare_call({"url": api_server.url}).execute_call().content["body"] == "passed"
    assert [request.headers["x-team"] for request in api_server.requests + other_server.requests] == ["a", "a", None]


@pytest.mark.parametrize(
    "fields",
    [
        {"auth": {"type": "header", "envVar": "KEY", "headerName": "X-Key"}},
        {"query": {"k": "{{env.KEY}}"}},
        {"headers": {"X-Api-Key": "typed-in-1234"}},
        {"method": "POST", "url": "{{input.url}}"},
        {},
    ],
)
def test_redirect_fails_unless_get_with_host_from_input(api_server, create_tool, fields):
    api_server.responses = [create_api_response("", 307, location="/moved")]
    output = (
        create_tool(api_server.create_entry(**fields), KEY="key-12345678")
        .prepare_call({"url": api_server.url})
        .execute_call()
    )
    assert (output.status, len(api_server.requests)) == (307, 1)
    assert "redirect to /moved" in output.error


@pytest.mark.parametrize(
    ("location", "expected_message"), [("/", "more than 5 redirects"), ("file:///x", "expected an http")]
)
def test_invalid_or_endless_redirects_fail(api_server, create_tool, location, expected_message):
    api_server.responses = [create_api_response("", 302, location=location)] * 9
    assert (
        expected_message
        in create_tool(api_server.create_entry(url="{{input.url}}"))
        .prepare_call({"url": api_server.url})
        .execute_call()
        .error
    )
