"""Finds a provider's API key. Only `save_in_keyring` writes one."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from q.config.loader import Config
from q.core import limits
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import CredentialError, QError
from q.core.host import ClientHost
from q.core.text import decode_text, format_single_line

T = TypeVar("T")

_KEYRING_SERVICE = "q"
_SECRET_TOOL_ENTRIES = {"google": "gemini", "nvidia": "nvidia-nim"}  # where zvchei/q kept its keys
_KEYRING_VARIABLE_PREFIXES = (
    "DBUS_",
    "HOME",
    "KEYRING",
    "PATH",
    "PYTHON",
    "XDG_CONFIG",
    "XDG_CURRENT",
    "XDG_DATA",
    "XDG_RUNTIME",
)
_MAX_CACHED_KEYS = 32

_key_cache: dict[object, tuple[ApiKey, float]] = {}


class ApiKey(NamedTuple):
    provider: str
    value: str
    source: str


class KeyringError(CredentialError):
    pass


class KeyringUnavailableError(KeyringError):
    pass


class ApiKeyFinder:
    """With `host=None`, it never runs a key command or opens the keyring, since either may prompt the user."""

    def __init__(self, env: Environment, config: Config, host: ClientHost | None) -> None:
        self._host = host
        self._env = env
        self._config = config
        self.keyring_error: KeyringError | None = None

    def find_api_key(self, variables: Mapping[str, tuple[str, ...]], search: bool = True) -> ApiKey | None:
        """Return the first API key of any provider in `variables`. With `search=False`, skip the keyring."""
        for provider, value, source in self._generate_candidates(variables, search):
            if value := value.strip():
                if not (value.isascii() and value.isprintable()):
                    message = f"The API key in {source} has non-ASCII or control characters."
                    raise CredentialError(message, "Copy it again.")
                return ApiKey(provider, value, source)
        return None

    def _generate_candidates(self, variables: Mapping[str, tuple[str, ...]], search: bool) -> Iterator[ApiKey]:
        """Yield the cheapest sources first, so that a hung keyring is not opened if another source has a key."""
        for provider, names in variables.items():
            yield from (ApiKey(provider, self._env.get_variable(name), name) for name in names)
        for provider in variables:
            yield ApiKey(provider, self._config.api_keys.get(provider) or "", self._config.path)
            if (command := self._config.key_commands.get(provider)) and self._host:
                value = self._host.run_in_client(_run_key_command, self._env, provider, command)
                yield ApiKey(provider, value, f"the output of keyCommands.{provider}")
        if search and (key := self._find_in_keyring(tuple(variables))):
            yield key

    def _find_in_keyring(self, providers: tuple[str, ...]) -> ApiKey | None:
        """Search the keyring through a cache, because loading it is the slowest step of a question."""
        cache_key = (providers, _get_keyring_state(self._env, self._config.path))
        key, cached_time = _key_cache.get(cache_key, (None, 0))
        if key and abs(time.time() - cached_time) < limits.KEY_CACHE_SECONDS:
            return key
        if not self._host:
            return None
        key, self.keyring_error = self._host.run_in_client(_search_keyrings, self._env, providers, self.keyring_error)
        if key:
            import_cached_keys([(cache_key, tuple(key), time.time())])
        return key


def export_cached_keys() -> list[tuple[object, tuple[str, ...], float]]:
    """Return the cached keyring results as plain values, for `import_cached_keys` in the daemon."""
    return [(cache_key, tuple(key), cached_time) for cache_key, (key, cached_time) in _key_cache.items()]


def import_cached_keys(entries: list[tuple[object, tuple[str, ...], float]]) -> None:
    if len(_key_cache) > _MAX_CACHED_KEYS:
        _key_cache.clear()
    _key_cache.update((cache_key, (ApiKey(*key), cached_time)) for cache_key, key, cached_time in entries)


def is_keyring_unlocked() -> bool:
    """Return True only if a keyring lookup is known to open no dialog."""

    def check_collection() -> bool:
        import keyring
        import secretstorage

        is_secret_service = type(keyring.get_keyring()).__module__.endswith(".SecretService")
        with closing(secretstorage.dbus_init()) as bus:
            return is_secret_service and not secretstorage.Collection(bus).is_locked()

    try:
        return _call_keyring(check_collection, limits.KEYRING_TIMEOUT_SECONDS)
    except KeyringError:
        return False


def evict_cached_key(value: str) -> bool:
    """Remove the API key `value` from the cache. Return False if it did not come from the keyring."""
    stale_cache_keys = [cache_key for cache_key, (key, _) in list(_key_cache.items()) if key.value.strip() == value]
    for cache_key in stale_cache_keys:
        _key_cache.pop(cache_key, None)
    return bool(stale_cache_keys)


def _get_keyring_state(env: Environment, config_path: str) -> tuple[object, ...]:
    """Return the variables that select the keyring backend, and the modification times of its files."""
    data_directory = env.get_variable("XDG_DATA_HOME") or f"{env.home_directory}/.local/share"
    store_directories = (
        f"{data_directory}/keyrings",
        f"{data_directory}/kwalletd",
        f"{data_directory}/python_keyring",
        f"{env.home_directory}/Library/Keychains",
    )
    variables = sorted(item for item in env.variables.items() if item[0].startswith(_KEYRING_VARIABLE_PREFIXES))
    modification_times = [os.stat(config_path).st_mtime_ns] if os.path.exists(config_path) else []
    for store_directory in store_directories:
        with suppress(OSError):
            modification_times += sorted(entry.stat().st_mtime_ns for entry in os.scandir(store_directory))
    return (*variables, *modification_times)


def _search_keyrings(
    env: Environment, providers: tuple[str, ...], keyring_error: KeyringError | None
) -> tuple[ApiKey | None, KeyringError | None]:
    def find_stored_key() -> ApiKey | None:
        import keyring

        keys = (ApiKey(name, keyring.get_password(_KEYRING_SERVICE, name) or "", "the keyring") for name in providers)
        return next((key for key in keys if key.value.strip()), None)

    try:
        if not keyring_error and (key := _call_keyring(find_stored_key, limits.KEYRING_TIMEOUT_SECONDS)):
            return key, None
    except KeyringError as error:
        keyring_error = error
    for provider, entry in _SECRET_TOOL_ENTRIES.items():
        if provider in providers:
            with suppress(OSError, QError):
                if value := _read_first_output_line(
                    env, ["secret-tool", "lookup", entry, "api-key"], limits.KEYRING_TIMEOUT_SECONDS
                ):
                    return ApiKey(provider, value, f"secret-tool's entry {entry}"), keyring_error
    return None, keyring_error


def _run_key_command(env: Environment, provider: str, command: str) -> str:
    hint = f"Fix it with: {env.program_name} config set keyCommands.{provider} 'COMMAND'"
    try:
        key = _read_first_output_line(env, ["/bin/sh", "-c", command], limits.KEY_COMMAND_TIMEOUT_SECONDS)
    except QError as error:
        raise CredentialError(f"The key command for {provider} {error.message}.", hint) from error
    if not key.strip():
        raise CredentialError(f"The key command for {provider} printed no API key.", hint)
    return key


def _read_first_output_line(env: Environment, arguments: list[str], timeout_seconds: float) -> str:
    import subprocess

    try:
        result = subprocess.run(
            arguments, env=env.variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_seconds
        )
    except subprocess.TimeoutExpired as error:
        raise CredentialError(f"took more than {timeout_seconds:g} s") from error
    if result.returncode:
        error_text = format_single_line(decode_text(result.stderr), 100) or "no message"
        raise CredentialError(f"ended with status {result.returncode} ({error_text})")
    return decode_text(result.stdout).partition("\n")[0]


def save_in_keyring(provider: str, key: str) -> None:
    def store_password() -> None:
        import keyring

        keyring.set_password(_KEYRING_SERVICE, provider, key)
        if keyring.get_password(_KEYRING_SERVICE, provider) != key:  # the null backend accepts a key and discards it
            raise keyring.errors.NoKeyringError

    _call_keyring(store_password, limits.KEY_COMMAND_TIMEOUT_SECONDS)


def _call_keyring(operation: Callable[[], T], timeout_seconds: float) -> T:
    from keyring.errors import KeyringLocked, NoKeyringError

    try:
        return BackgroundTask(operation).wait_for_result(timeout_seconds)
    except TimeoutError as error:
        raise KeyringError(
            f"The keyring did not answer within {timeout_seconds:g} s.", "Unlock or restart it"
        ) from error
    except KeyringLocked as error:
        raise KeyringError("The keyring is locked.", "Unlock it") from error
    except NoKeyringError as error:
        raise KeyringUnavailableError("This session has no keyring.") from error
    except Exception as error:  # each backend has its own exception classes
        raise KeyringUnavailableError(
            f"The keyring failed ({format_single_line(str(error), 100) or type(error).__name__})."
        ) from error
