import httpx
import pytest

from q.net.request import encode_request

URLS = (
    *("https://a.test/v1/chat/completions", "http://127.0.0.1:8080/v1/m-1.5:stream?alt=sse", "https://a.test"),
    *("https://a.test:443/a", "http://a.test:80/a", "https://a.test:80/a", "https://A.Test/a", "http://[::1]:9/a"),
    *("https://a.test/a/../b/./c", "https://a.test//a/", "https://a.test/a b?c=d e#f", "https://a.test/%2e%2F?é=ü"),
    *("https://straße.test/é", "https://me:p%40ss@a.test/a", "https://token@a.test/a", "https://a.test/a?"),
)


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    ("method", "headers", "json_body", "content"),
    [
        ("GET", {}, None, None),
        ("post", {}, None, None),
        ("POST", {"authorization": "Bearer key", "content-type": "application/x"}, {"a": ["é", 1]}, None),
        ("PUT", {"ACCEPT": "é".encode(), "host": "b.test"}, None, b"text"),
    ],
)
def test_request_equals_what_httpx_sends(url, method, headers, json_body, content):
    transport = httpx.MockTransport(lambda request: httpx.Response(200))
    expected = httpx.Client(transport=transport).request(method, url, headers=headers, json=json_body, content=content)
    request = encode_request(method, url, headers, json_body, content)

    def select_headers(items):
        ignored_names = (b"user-agent", b"accept-encoding")
        return sorted((name.lower(), value) for name, value in items if name.lower() not in ignored_names)

    assert (request.method, request.content) == (expected.request.method, expected.request.content)
    assert request.target.encode() == expected.url.raw_path
    assert select_headers(request.headers) == select_headers(expected.request.headers.raw)
