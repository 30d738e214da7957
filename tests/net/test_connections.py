"""Early connections and batched reads."""

import ssl
import subprocess

import pytest
import trustme

from q.core.environment import Environment
from q.core.errors import RetryableError
from q.net.connection_pool import open_connection_early
from q.net.exchange import HttpExchange
from tests.support.keep_alive_server import WAIT_FOR_DISCONNECT, KeepAliveServer
from tests.support.proxy import Proxy
from tests.support.server import encode_chat_text
from tests.support.waiting import wait_until

EVENT_COUNT = 400


@pytest.fixture
def tls_context(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.fixture
def tls_server(tls_context):
    with KeepAliveServer(tls_context) as server:
        yield server


@pytest.fixture
def trusting_env(tmp_path):
    return Environment({"SSL_CERT_FILE": str(tmp_path / "ca.pem")}, "/", 0)


@pytest.mark.parametrize("scheme", ["", "http", "https", "socks5"])
def test_early_connection_sends_no_request_and_is_reused(scheme, tls_server, tls_context, trusting_env):
    with Proxy() as proxy:
        if scheme == "https":
            accept_connection = proxy.get_request

            def accept_with_tls():
                connection, address = accept_connection()
                return tls_context.wrap_socket(connection, server_side=True), address

            proxy.get_request = accept_with_tls
        env = trusting_env.with_variables({"ALL_PROXY": scheme and proxy.get_url(scheme)})
        for _ in range(2):
            open_connection_early(env, tls_server.url, bypass_proxy=False)
        wait_until(lambda: tls_server.connections)
        assert not tls_server.requests
        with HttpExchange(env, tls_server.url, {}, {}) as exchange:
            assert "The answer." in exchange.read_text()
    assert (len(tls_server.connections), len(proxy.requested_targets)) == (1, int(bool(scheme)))


@pytest.mark.parametrize(
    ("arguments", "expected_count"),
    [(["hello"], 1), (["--dry-run", "hello"], 0), (["--help", "hello"], 0), (["-l"], 0), (["model"], 0)],
)
def test_only_question_connects_without_daemon(arguments, expected_count, tls_server, trusting_env, run_q):
    variables = {"Q_DAEMON": "off", "Q_BASE_URL": f"{tls_server.url}/v1", "Q_MODEL": "m", **trusting_env.variables}
    assert run_q(*arguments, **variables).returncode == 0
    assert (len(tls_server.connections), len(tls_server.requests)) == (expected_count, expected_count)


@pytest.mark.parametrize("suffix", [b"", b": comment\n\n", b"data: incomplete"])
def test_batched_events_all_arrive_before_server_pauses(suffix, tls_server, trusting_env):
    tls_server.pause = 0.001
    tls_server.responses = [
        [*(b"data: %d\n\n" % index for index in range(EVENT_COUNT)), suffix or b"\n", WAIT_FOR_DISCONNECT]
    ]
    with pytest.raises(RetryableError), HttpExchange(trusting_env, tls_server.url, {}, {}) as exchange:
        events, batch_count = exchange.iter_events(), 0
        for index in range(EVENT_COUNT):
            assert next(events) == str(index)
            batch_count += not exchange.has_buffered_event
        assert batch_count < EVENT_COUNT / 2
        assert not exchange.has_buffered_event
        tls_server.drop_connections()
        next(events)


@pytest.mark.parametrize("last_event", [b": comment\n\n", b'data: {"choices": []}\n\n', b"data: {damaged\n\n"])
def test_merged_text_is_written_before_pause_or_error(last_event, tls_server, trusting_env, user_env):
    words = [f"{index} " for index in range(EVENT_COUNT)]
    tls_server.pause, tls_server.responses = 0.001, [[*map(encode_chat_text, words), last_event, WAIT_FOR_DISCONNECT]]
    variables = {"Q_DAEMON": "off", "Q_BASE_URL": f"{tls_server.url}/v1", "Q_MODEL": "m", **trusting_env.variables}
    expected = "".join(words).encode()
    with subprocess.Popen(["q", "-n", "count"], env={**user_env, **variables}, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(len(expected)) == expected
        assert b"damaged" in last_event or not tls_server.client_disconnected.is_set()
        process.kill()


def test_batched_events_precede_error_of_truncated_body(tls_server, trusting_env):
    def generate_chunks():
        yield from (b"data: %d\n\n" % index for index in range(EVENT_COUNT))
        raise ConnectionAbortedError

    tls_server.pause, tls_server.responses, events = 0.001, [generate_chunks()], []
    with pytest.raises(RetryableError), HttpExchange(trusting_env, tls_server.url, {}, {}) as exchange:
        events.extend(exchange.iter_events())
    assert events == [*map(str, range(EVENT_COUNT))]
