import json
import os
import socket
import ssl

import pytest
import trustme

from q.core.environment import Environment
from q.core.errors import NetworkError
from q.core.host import ClientHost
from q.net import address_guard
from q.net.exchange import HttpExchange
from q.tools.http.registry import HttpToolset
from tests.support.keep_alive_server import KeepAliveServer
from tests.support.proxy import Proxy
from tests.support.server import ModelServer

HOSTNAME = "api.test"  # only the proxy can reach it
with_proxy_schemes = pytest.mark.parametrize("scheme", ["http", "socks5"])
with_and_without_tls = pytest.mark.parametrize("uses_tls", [False, True], ids=["plain", "tls"])


@pytest.fixture
def proxy_server():
    with Proxy() as server:
        yield server


@pytest.fixture
def create_server_context(user_env, home_directory):
    """A function that returns a server's TLS context for a name, signed by an authority that the user trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(home_directory / "ca.pem")
    user_env["SSL_CERT_FILE"] = str(home_directory / "ca.pem")

    def create_context(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        return context

    return create_context


def get_hostname_url(server):
    return server.url.replace("127.0.0.1", HOSTNAME)


@with_proxy_schemes
@with_and_without_tls
@pytest.mark.usefixtures("daemon_mode")
def test_provider_and_tool_are_reached_through_proxy(
    scheme, uses_tls, proxy_server, create_server_context, run_q, config_path
):
    with ModelServer(create_server_context(HOSTNAME) if uses_tls else None) as server:
        tool = {"name": "ci", "description": "d", "url": get_hostname_url(server), "match": [{"pattern": "go"}]}
        config_path.write_text(json.dumps({"tools": [{**tool, "allowPrivateNetwork": True}]}))
        variable = {"socks5": "ALL_PROXY", "http": "HTTPS_PROXY" if uses_tls else "http_proxy"}[scheme]
        result = run_q(
            "go", Q_BASE_URL=f"{get_hostname_url(server)}/v1", Q_MODEL="m", **{variable: proxy_server.get_url(scheme)}
        )
    assert (result.stdout, proxy_server.requested_targets) == ("The answer.\n\n(source: ci)\n", [HOSTNAME] * 2), (
        result.stderr
    )


@with_proxy_schemes
@with_and_without_tls
def test_wrong_proxy_password_is_reported_but_not_shown(scheme, uses_tls, proxy_server, run_q):
    address = {"Q_BASE_URL": f"http{'s' * uses_tls}://{HOSTNAME}:9/v1", "Q_MODEL": "m"}
    result = run_q("-d", "hi", ALL_PROXY=proxy_server.get_url(scheme, "wrong-one"), **address)
    assert (result.returncode, "wrong-one" in result.stderr) == (1, False)
    assert "all_proxy" in result.stderr.splitlines()[-1].lower()
    assert ("refused its user name or password" in result.stderr, "Trying again" in result.stderr) == (True, False)


@with_proxy_schemes
def test_unresponsive_proxy_times_out(scheme, monkeypatch):
    monkeypatch.setattr("q.core.limits.PROXY_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_proxy:
        env = Environment({"ALL_PROXY": f"{scheme}://127.0.0.1:{unresponsive_proxy.getsockname()[1]}"}, "/", 0)
        with (
            pytest.raises(NetworkError, match=r"ALL_PROXY.*no response"),
            HttpExchange(env, f"https://{HOSTNAME}", {}) as exchange,
        ):
            exchange.read_text()


@pytest.mark.parametrize(
    "no_proxy", ["*", "a.test,*", "127.0.0.0/8", "127.0.0.1", "example.test, 127.0.0.1", "127.0.0.1:{port}"]
)
def test_no_proxy_applies_to_providers_and_tools(no_proxy, proxy_server, model_server, run_q, config_path):
    tool = {"name": "ci", "description": "d", "url": model_server.url, "match": [{"pattern": "go"}]}
    config_path.write_text(json.dumps({"tools": [{**tool, "allowPrivateNetwork": True}]}))
    result = run_q(
        "go", http_proxy=proxy_server.get_url("http"), NO_PROXY=no_proxy.format(port=model_server.server_port)
    )
    assert (result.returncode, len(model_server.requests), proxy_server.requested_targets) == (0, 2, [])


@pytest.fixture
def call_guarded_tool(user_env, proxy_server, monkeypatch):
    """A function that calls a tool through the proxy. HOSTNAME resolves to `address`, which counts as global."""

    def call_tool(server, scheme, address):
        monkeypatch.setattr("socket.getaddrinfo", create_resolver(address))
        monkeypatch.setattr(address_guard, "is_global", lambda candidate: candidate == address)
        env = Environment({**user_env, "ALL_PROXY": proxy_server.get_url(scheme)}, user_env["HOME"], os.getpid())
        return (
            HttpToolset([], env, ClientHost())
            .create_tool({"name": "ci", "description": "d", "url": get_hostname_url(server)})
            .prepare_call({})
            .execute_call()
        )

    def create_resolver(address, getaddrinfo=address_guard.socket.getaddrinfo):
        return lambda host, *args, **options: getaddrinfo(address if host == HOSTNAME else host, *args, **options)

    return call_tool


@with_proxy_schemes
@with_and_without_tls
@pytest.mark.parametrize("address", ["127.0.0.2", "::1"])
def test_proxy_connects_to_checked_address(
    scheme, uses_tls, address, call_guarded_tool, proxy_server, create_server_context
):
    with ModelServer(create_server_context(HOSTNAME) if uses_tls else None) as server:
        output = call_guarded_tool(server, scheme, address)
    assert (output.error, proxy_server.requested_targets) == ("", [address])
    assert server.requests[0].headers["host"] == f"{HOSTNAME}:{server.server_port}"


@with_proxy_schemes
def test_certificate_must_match_hostname_not_address(scheme, call_guarded_tool, create_server_context):
    with ModelServer(create_server_context("127.0.0.2")) as server:
        assert "Hostname mismatch" in call_guarded_tool(server, scheme, "127.0.0.2").error
    assert not server.requests


def test_tool_needs_ssl_cert_file_for_private_authority(run_q, create_server_context, config_path):
    with ModelServer(create_server_context("127.0.0.1")) as server:
        run_q("tools", "add", "--name", "ci", "--desc", "d", "--url", server.url, "--allow-private-network")
        refused, trusted = run_q("tools", "test", "ci", SSL_CERT_FILE=""), run_q("tools", "test", "ci")
    assert (refused.returncode, "SSL_CERT_FILE" in refused.stderr, trusted.returncode) == (1, True, 0)


@with_proxy_schemes
@pytest.mark.usefixtures("running_daemon")
def test_tunnel_is_reused_and_replaced_after_close(scheme, proxy_server, create_server_context, run_q, user_env):
    with KeepAliveServer(create_server_context(HOSTNAME)) as server:
        user_env.update(
            Q_BASE_URL=f"{get_hostname_url(server)}/v1", Q_MODEL="m", https_proxy=proxy_server.get_url(scheme)
        )
        assert [run_q("hi").stdout for _ in range(3)] == ["The answer.\n"] * 3
        assert proxy_server.requested_targets == [HOSTNAME]
        server.drop_connections()
        assert (run_q("hi").stdout, len(server.requests), proxy_server.requested_targets) == (
            "The answer.\n",
            4,
            [HOSTNAME] * 2,
        )
    assert not any("proxy-authorization" in request["headers"] for request in server.requests)
