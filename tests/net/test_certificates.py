import datetime
import ssl
import subprocess
import sys
from types import SimpleNamespace

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from q.core.environment import Environment
from q.core.errors import ConfigError, NetworkError
from q.net import certificates
from q.net.exchange import HttpExchange
from tests.support.programs import require_program
from tests.support.server import ModelServer


def send_request(authority, **variables):
    """Return True if a request succeeds to a loopback server whose certificate `authority` signed."""
    server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server_context)
    env = Environment({name: str(value) for name, value in variables.items()}, "/", 1)
    with ModelServer(server_context) as server:
        try:
            with HttpExchange(env, server.url, {}) as exchange:
                return exchange.status_code == 200
        except NetworkError as error:
            assert "failed verification" in error.message
            return False


def write_authority(directory, is_hashed=False):
    authority = trustme.CA()
    directory.mkdir()
    authority.cert_pem.write_to_path(directory / "ca.pem")
    if is_hashed:
        subprocess.run([require_program("openssl"), "rehash", directory], check=True)
    return authority


@pytest.fixture(params=["bundle", "directory"])
def system_authority(request, tmp_path, monkeypatch):
    """An authority at OpenSSL's default paths."""
    directory = tmp_path / "system"
    authority = write_authority(directory, is_hashed=request.param == "directory")
    bundle_path = directory / ("ca.pem" if request.param == "bundle" else "absent.pem")
    paths = ("SSL_CERT_FILE", str(bundle_path), "SSL_CERT_DIR", str(directory))
    monkeypatch.setattr("_ssl.get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(certificates, "_DISTRIBUTION_DIRECTORY", str(directory))
    return authority


@pytest.mark.skipif(sys.platform == "darwin", reason="the system's store is the Keychain")
@pytest.mark.parametrize(("variable", "path"), [("SSL_CERT_FILE", "user/ca.pem"), ("SSL_CERT_DIR", "user")])
def test_variables_add_to_system_store(system_authority, tmp_path, variable, path):
    user_authority, variables = write_authority(tmp_path / "user"), {variable: tmp_path / path}
    assert send_request(system_authority, **variables)
    assert send_request(user_authority, **variables)
    assert not send_request(user_authority)
    assert not send_request(trustme.CA(), **variables)


@pytest.mark.parametrize("platform", ["linux", "darwin"], ids=["openssl", "truststore"])
def test_ssl_cert_dir_is_list_of_hashed_or_plain_directories(tmp_path, monkeypatch, platform):
    authorities = [write_authority(tmp_path / "hashed", is_hashed=True), write_authority(tmp_path / "plain")]
    (tmp_path / "plain/README").write_text("not a certificate")
    monkeypatch.setattr(certificates, "sys", SimpleNamespace(platform=platform))
    directories = f"{tmp_path}/absent:{tmp_path}/hashed:{tmp_path}/plain"
    results = [send_request(authority, SSL_CERT_DIR=directories) for authority in [*authorities, trustme.CA()]]
    assert results == [True, True, False]


def test_authority_without_key_usage_is_accepted(tmp_path):
    """`openssl req -x509` creates such an authority. curl accepts it, but Python 3.13's default context does not."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, one_day = x509.Name.from_rfc4514_string("CN=Private CA"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - one_day, now + one_day)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    authority = trustme.CA.from_pem(certificate.public_bytes(pem), key_bytes)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert send_request(authority, SSL_CERT_FILE=tmp_path / "ca.pem")


def test_intermediate_authority_can_be_trust_anchor(tmp_path):
    intermediate = trustme.CA().create_child_ca()
    intermediate.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert send_request(intermediate, SSL_CERT_FILE=tmp_path / "ca.pem")


def test_unreadable_ssl_cert_file_is_reported(tmp_path):
    with pytest.raises(ConfigError, match=r"SSL_CERT_FILE '.*absent\.pem'"):
        send_request(trustme.CA(), SSL_CERT_FILE=tmp_path / "absent.pem")
