"""The trusted certificates: the system's trust store, plus those in SSL_CERT_FILE and SSL_CERT_DIR."""

from __future__ import annotations

import os
import re
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from q.core.environment import Environment
from q.core.errors import ConfigError

if TYPE_CHECKING:
    import ssl

# A Python with its own OpenSSL, such as conda's, has default paths that omit the distribution's directory.
_DISTRIBUTION_DIRECTORY = "/etc/ssl/certs"
_HASHED_FILE_NAME = r"[0-9a-f]{8}\.[0-9]+"

_context_lock = threading.Lock()


class CertificateSources(NamedTuple):
    """`modification_times` makes the sources unequal after a change, so that the daemon loads them again."""

    user_file: str
    user_directories: tuple[str, ...]
    system_file: str
    system_directories: tuple[str, ...]
    modification_times: tuple[int, ...]


def get_certificate_sources(env: Environment) -> CertificateSources:
    import _ssl  # `ssl` takes 6 ms more, which would delay connecting

    _, system_file, _, system_directory = _ssl.get_default_verify_paths()  # independent of this process's variables
    user_file = env.get_variable("SSL_CERT_FILE") and os.path.join(env.cwd, env.get_variable("SSL_CERT_FILE"))
    user_directories = tuple(
        os.path.join(env.cwd, directory) for directory in env.get_variable("SSL_CERT_DIR").split(":") if directory
    )
    system_directories = (system_directory, _DISTRIBUTION_DIRECTORY)
    paths = (user_file, *user_directories, system_file, *system_directories)
    modification_times = tuple(os.stat(path).st_mtime_ns for path in paths if os.path.exists(path))
    return CertificateSources(user_file, user_directories, system_file, system_directories, modification_times)


def get_ssl_context(sources: CertificateSources) -> ssl.SSLContext:
    with _context_lock:
        return _create_ssl_context(sources)


@lru_cache(4)
def _create_ssl_context(sources: CertificateSources) -> ssl.SSLContext:
    import ssl

    openssl_context = None if sys.platform == "darwin" else _load_openssl_store(sources)
    context = openssl_context or _create_truststore_context()
    # As in curl, an intermediate certificate can be a trust anchor. `ssl.create_default_context` is not used,
    # because since Python 3.13 it sets VERIFY_X509_STRICT, which rejects many private authorities.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if sources.user_file:
        try:
            context.load_verify_locations(cafile=sources.user_file)
        except OSError as error:
            message = f"Invalid SSL_CERT_FILE '{sources.user_file}': expected a readable PEM file."
            raise ConfigError(message, "Correct or unset it.") from error
    for directory in sources.user_directories:
        if openssl_context and _is_hashed_directory(directory):
            context.load_verify_locations(capath=directory)
        else:  # OpenSSL finds only hashed names, and truststore passes only loaded certificates to the Keychain
            _load_certificate_files(context, directory)
    return context


def _load_openssl_store(sources: CertificateSources) -> ssl.SSLContext | None:
    """Return a context with the system's certificates, or None if they are not at OpenSSL's default paths.

    truststore reads the same paths on Linux, but parses the bundle again for every connection (about 40 ms), and
    replaces it with the SSL_CERT_FILE of this process, which in the daemon is not the client's.
    """
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    directories = list(filter(_is_hashed_directory, sources.system_directories))
    for directory in directories:
        context.load_verify_locations(capath=directory)  # read on demand, so this costs nothing
    # The directories hold the same authorities as the bundle, so a request never parses two bundles.
    if not (directories and sources.user_file):
        with suppress(OSError):
            context.load_verify_locations(cafile=sources.system_file)
            return context
    return context if directories else None


def _create_truststore_context() -> ssl.SSLContext:
    """Return a context that uses the macOS Keychain, or searches for a Linux distribution's bundle."""
    import ssl

    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _is_hashed_directory(directory: str) -> bool:
    """Return True if `directory` has the file names that `openssl rehash` creates."""
    return any(re.fullmatch(_HASHED_FILE_NAME, name) for name in _list_directory(directory))


def _load_certificate_files(context: ssl.SSLContext, directory: str) -> None:
    for name in _list_directory(directory):
        if os.path.isfile(path := os.path.join(directory, name)):
            with suppress(OSError):  # the directory may also hold keys and other files
                context.load_verify_locations(cafile=path)


def _list_directory(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []
