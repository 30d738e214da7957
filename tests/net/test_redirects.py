import pytest

from q.core.environment import Environment
from q.net.redirects import is_same_origin, open_with_redirects
from tests.support.api import ApiServer, create_api_response


def test_each_request_gets_its_own_headers():
    with ApiServer() as server:
        server.responses = [create_api_response("", 302, location="b"), create_api_response("missing", 404)]
        env = Environment({}, "/", 1)
        with open_with_redirects(env, f"{server.url}/a", lambda url: {"x-name": url[-1]}) as exchange:
            assert (exchange.status_code, exchange.read_text()) == (404, "missing")
    assert [(request.path, request.headers["x-name"]) for request in server.requests] == [("/a", "a"), ("/b", "b")]


@pytest.mark.parametrize(
    ("original_url", "url", "expected"),
    [
        ("https://a.test/x", "https://A.test:443/y", True),
        ("http://a.test/", "https://a.test/", True),
        ("https://a.test/", "http://a.test/", False),
        ("https://a.test/", "https://a.test:8443/", False),
        ("https://a.test/", "https://a.test@b.test/", False),
    ],
)
def test_same_origin_allows_only_tls_upgrade(original_url, url, expected):
    assert is_same_origin(url, original_url) is expected
