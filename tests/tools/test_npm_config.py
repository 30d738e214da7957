import pytest

from q.core.environment import Environment
from q.tools.http.npm_config import find_npm_registry

URL = "http://127.0.0.1:9/npm/"


@pytest.mark.parametrize(
    "content",
    [
        f"registry={URL}",
        f"\ufeffregistry = '{URL}'\r\n",
        f"save-exact\nfund=false\n  registry={URL} ; a comment\n",
        f"registry=http://127.0.0.1:1/\nregistry={URL}\n; registry=a\n@scope:registry=b\n//127.0.0.1/:_authToken=c%\n",
        "registry=http://127.0.0.1:${PORT}/npm/",
    ],
)
def test_registry_is_read_from_npmrc_without_npm(tmp_path, content):
    (tmp_path / ".npmrc").write_bytes(content.encode())
    env = Environment({"HOME": str(tmp_path), "PATH": str(tmp_path), "PORT": "9"}, "/", 1)
    assert find_npm_registry(env) == URL
