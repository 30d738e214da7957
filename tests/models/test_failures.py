import socket
import socketserver
import ssl
import threading
import time
from email.utils import formatdate

import pytest
import trustme

from q.net.retry import get_requested_delay
from tests.support.server import MockResponse, ModelServer, create_error_response, encode_chat_text, encode_sse_events


def get_error_line(process):
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (1, "", 1), process.stderr
    return process.stderr


@pytest.mark.parametrize(
    ("response", "expected_fragments"),
    [
        (
            create_error_response(401, {"message": "Incorrect API key provided: the-secret-key"}),
            ["Q_API_KEY", "q setup"],
        ),
        (create_error_response(429, {"code": "insufficient_quota"}), ["quota", "billing"]),
        (create_error_response(429, {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}), ["quota"]),
        (create_error_response(402, "Insufficient Balance"), ["credit", "Insufficient Balance"]),
        (
            create_error_response(404, {"message": "model 'test-model' not found"}),
            ["'test-model' not found", "Q_MODEL", "q model set"],
        ),
        (create_error_response(400, {"code": "context_length_exceeded"}), ["too long", "q reset"]),
        (create_error_response(429, "slow down", retry_after="3600"), ["3,600 s"]),
        (create_error_response(500, "broken", x_should_retry="false"), ["broken"]),
        (create_error_response(400, {"message": "bad \x1b[2J\nthe-secret-key"}), ["bad [REDACTED]"]),
        (MockResponse([b"<html><title>Not Found</title></html>"], 404, "text/html"), ["Not Found", "Q_BASE_URL"]),
        (MockResponse([b"<html>Sign in</html>"], 200, "text/html"), ["cannot read", "Q_BASE_URL"]),
        (MockResponse([b'{"error": "Unexpected endpoint"}'], 200, "application/json"), ["Unexpected endpoint"]),
        (MockResponse([b"[1]"], 200, "application/json"), ["cannot read"]),
        (MockResponse(encode_sse_events({"choices": [{"delta": {"content": 5}}]})), ["cannot read"]),
        (MockResponse(encode_sse_events("[DONE]")), ["empty answer"]),
        (MockResponse([], 307, headers={"location": "/elsewhere"}), ["307", "Q_BASE_URL"]),
    ],
)
def test_permanent_failure_is_one_line_and_one_request(response, expected_fragments, run_q, model_server):
    model_server.default_response = response
    line = get_error_line(run_q("hi", Q_API_KEY="the-secret-key"))
    assert [fragment for fragment in expected_fragments if fragment not in line] == []
    assert "the-secret-key" not in line
    assert len(model_server.requests) == 1


def test_unreachable_host_is_named(run_q):
    assert "Cannot reach 127.0.0.1:9" in get_error_line(run_q("hi", OPENAI_API_KEY="key"))


def test_retry_after_is_honoured(run_q, model_server):
    model_server.responses = [create_error_response(429, "wait", retry_after="2")]
    assert run_q("hi").stdout == "The answer.\n"
    assert model_server.requests[1].received_time - model_server.requests[0].received_time >= 2


def test_retry_delay_can_be_milliseconds_or_a_date():
    assert get_requested_delay({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 3000 < get_requested_delay({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert get_requested_delay({"retry-after": "nan"}) is None


def test_failure_before_output_is_retried_twice(run_q, model_server):
    model_server.responses = [
        MockResponse(encode_sse_events({"error": {"type": "overloaded_error"}})),
        MockResponse([]),
    ]
    assert run_q("hi").stdout == "The answer.\n"
    model_server.default_response = create_error_response(503, "down", retry_after="0")
    assert "down" in get_error_line(run_q("hi"))
    assert len(model_server.requests) == 6


def test_failure_after_output_is_not_retried(run_q, model_server):
    model_server.responses = [
        MockResponse([encode_chat_text("Once"), *encode_sse_events({"error": {"type": "overloaded_error"}})])
    ]
    process = run_q("hi")
    assert (process.returncode, process.stdout, len(model_server.requests)) == (1, "Once\n", 1)


def test_private_ca_requires_ssl_cert_file(run_q, home_directory):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(home_directory / "ca.pem")
    with ModelServer(tls) as server:
        variables = {"Q_BASE_URL": f"{server.url}/v1", "Q_MODEL": "m"}
        assert "SSL_CERT_FILE" in get_error_line(run_q("hi", **variables))
        assert "missing.pem" in get_error_line(run_q("hi", SSL_CERT_FILE="missing.pem", **variables))
        assert run_q("hi", SSL_CERT_FILE=str(home_directory / "ca.pem"), **variables).stdout == "The answer.\n"


def test_socks_proxy_is_used_unless_no_proxy_matches(run_q, model_server):
    ports = []

    class Socks5Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(3)
            self.request.sendall(b"\x05\x00")
            ports.append(int.from_bytes(self.request.recv(10)[-2:]))
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(model_server.server_address) as upstream:
                threading.Thread(target=copy_bytes, args=(self.request, upstream), daemon=True).start()
                copy_bytes(upstream, self.request)

    def copy_bytes(source, sink):
        while data := source.recv(65536):
            sink.sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Socks5Handler) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        url = f"socks://127.0.0.1:{proxy.server_address[1]}"
        assert run_q("hi", ALL_PROXY=url, NO_PROXY="example.com,127.0.0.1").stdout == "The answer.\n"
        assert ports == []
        assert run_q("hi", ALL_PROXY=url).stdout == "The answer.\n"
        assert ports == [model_server.server_port]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("http_proxy", "ftp://127.0.0.1:9"),
        ("ALL_PROXY", "http://127.0.0.1:port"),
        ("HTTP_PROXY", "127.0.0.1:9"),
        ("Q_BASE_URL", "127.0.0.1:9/v1"),
        ("Q_API_KEY", "k\u00e9y"),
    ],
)
def test_invalid_variable_is_named(variable, value, run_q, model_server):
    assert variable in get_error_line(run_q("hi", **{variable: value}))
