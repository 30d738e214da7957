"""Loads and saves config.json. Loading never writes the file, and saving preserves every unknown key."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from q.config import migrations, schema
from q.core import files
from q.core.environment import Environment
from q.core.errors import ConfigError
from q.core.text import format_single_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

CONFIG_VERSION = 1
MAX_CONFIG_BYTES = 16 * 1024 * 1024
_TIMESTAMP_RESOLUTION_SECONDS = 2  # the coarsest of any file system


def get_config_path(env: Environment) -> str:
    return os.path.join(env.config_directory, "config.json")


class _CachedFile:
    def __init__(self, signature: tuple[int, ...], content: bytes, data: dict[str, Any]) -> None:
        self.signature = signature
        self.content = content
        self.data = data


class Config:
    """The validated and migrated content of config.json."""

    # The latest file that had tools, and its data. Parsing a thousand imported tools takes longer than a question.
    _cache: ClassVar[_CachedFile | None] = None

    def __init__(self, env: Environment, is_editable: bool = False) -> None:
        """Unless `is_editable`, `tool_entries` is shared with other instances, and must not be modified."""
        self.path = get_config_path(env)
        cache, signature = None if is_editable else Config._cache, _get_file_signature(self.path)
        self._content = cache.content if cache and signature and signature == cache.signature else self._read_content()
        if cache and cache.content == self._content:
            cache.signature, self.data = signature, _copy_settings(cache.data)
            return
        self.data = self._parse_json()
        self._validate_version()
        self._validate_sections()
        self._validate_settings(schema.SETTINGS)
        migrations.apply_migration(self.data)
        if self.tool_entries and not is_editable:
            Config._cache = _CachedFile(signature, self._content, _copy_settings(self.data))

    @property
    def default_model(self) -> str:
        return schema.DEFAULT_MODEL.get_value(self.data)

    @property
    def web_model(self) -> str:
        return schema.WEB_MODEL.get_value(self.data)

    @property
    def stream_enabled(self) -> bool:
        return schema.STREAM.get_value(self.data)

    @property
    def web_search_enabled(self) -> bool:
        return schema.WEB_SEARCH.get_value(self.data)

    @property
    def thinking_enabled(self) -> bool:
        return schema.THINKING.get_value(self.data)

    @property
    def tools_enabled(self) -> bool:
        return schema.USE_TOOLS.get_value(self.data)

    @property
    def phrase_enabled(self) -> bool:
        return schema.PHRASE_TOOL_RESULT.get_value(self.data)

    @property
    def output_format(self) -> str:
        return schema.OUTPUT_FORMAT.get_value(self.data)

    @property
    def window_messages(self) -> int:
        return schema.CONTEXT_MESSAGES.get_value(self.data)

    @property
    def max_input_bytes(self) -> int | None:
        return schema.MAX_INPUT_BYTES.get_value(self.data) or None

    @property
    def local_idle_seconds(self) -> int:
        return schema.LOCAL_IDLE_SECONDS.get_value(self.data)

    @property
    def persona_choices(self) -> dict[str, str]:
        """The choice of each persona setting that has one, by the setting's name."""
        return {setting.name: choice for setting in schema.PERSONA_SETTINGS if (choice := setting.get_value(self.data))}

    @property
    def telemetry_enabled(self) -> bool:
        return schema.TELEMETRY_ENABLED.get_value(self.data)

    @property
    def telemetry_dismissed(self) -> bool:
        return schema.TELEMETRY_DISMISSED.get_value(self.data)

    @property
    def telemetry_endpoint(self) -> str:
        return schema.TELEMETRY_ENDPOINT.get_value(self.data)

    @property
    def api_keys(self) -> dict[str, str]:
        return schema.API_KEYS.get_value(self.data)

    @property
    def key_commands(self) -> dict[str, str]:
        return schema.KEY_COMMANDS.get_value(self.data)

    @property
    def base_urls(self) -> dict[str, str]:
        return schema.BASE_URLS.get_value(self.data)

    @property
    def local_models(self) -> dict[str, str]:
        return schema.LOCAL_MODELS.get_value(self.data)

    @property
    def tool_entries(self) -> list[dict[str, Any]]:
        return schema.TOOL_ENTRIES.get_value(self.data)

    @property
    def tool_names(self) -> set[str]:
        return {entry["name"] for entry in self.tool_entries}

    @property
    def mcp_server_entries(self) -> dict[str, Any]:
        return schema.MCP_SERVERS.get_value(self.data)

    @property
    def mcp_idle_seconds(self) -> int:
        return schema.MCP_IDLE_SECONDS.get_value(self.data)

    def set_value(self, setting: schema.Setting, value: object) -> None:
        """`value=None` restores the default."""
        parent = self.data
        if setting.section_name:
            parent = self.data[setting.section_name] = self.data.get(setting.section_name) or {}
        if value is None:
            parent.pop(setting.name, None)
        else:
            parent[setting.name] = value

    def validate_round_trip(self) -> None:
        """Raise ConfigError if the file can be loaded, but saving it would lose or change something."""
        from q.config import json_positions

        try:
            json_positions.validate_round_trip(self._file_text)
        except json_positions.RoundTripError as error:
            raise self._create_error(str(error)) from error

    def _read_content(self) -> bytes:
        try:
            with open(self.path, "rb") as file:
                content = file.read(MAX_CONFIG_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        if len(content) > MAX_CONFIG_BYTES:
            raise self._create_error(f"it is larger than {MAX_CONFIG_BYTES >> 20} MB")
        return content

    @property
    def _file_text(self) -> str:
        try:
            # Strict, as in json.loads: decode_text would replace an invalid byte, and the next save would lose it.
            return self._content.decode(json.detect_encoding(self._content)).rstrip()
        except UnicodeDecodeError as error:
            line_number = error.object.count(b"\n", 0, error.start) + 1
            raise self._create_error(f"line {line_number} has bytes that are not {error.encoding.upper()}") from error

    def _parse_json(self) -> dict[str, Any]:
        try:
            data = json.loads(self._file_text or "{}")
        except json.JSONDecodeError as error:
            raise self._create_error(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        except (RecursionError, ValueError):  # nested too deeply, or a number with thousands of digits
            self.validate_round_trip()
            raise
        if not isinstance(data, dict):
            raise self._create_error("it must hold one JSON object")
        return data

    def _validate_version(self) -> None:
        version = self.data.get("version")
        if type(version) is int and version > CONFIG_VERSION:
            raise ConfigError(f"{self.path} has version {version}, which this q cannot read.", "Upgrade q.")
        if version not in (None, CONFIG_VERSION):
            raise self._create_value_error("version", f"the number {CONFIG_VERSION}")

    def _validate_sections(self) -> None:
        for setting in schema.SETTINGS:
            if setting.section_name and not isinstance(self.data.get(setting.section_name), dict | None):
                raise self._create_value_error(setting.section_name, "an object")

    def _validate_settings(self, settings: Iterable[schema.Setting]) -> None:
        for setting in settings:
            if (value := setting.get_stored_value(self.data)) is None:
                continue
            try:
                setting.validate_value(value)
            except schema.InvalidValueError as error:
                raise self._create_value_error(setting.key, error.expected) from error
            self._validate_settings(setting.list_entries(self.data))

    def _create_value_error(self, key: str, expected: str) -> ConfigError:
        from q.config import json_positions

        line_number = json_positions.find_key_line(self._file_text, tuple(key.split(".", 1)))
        return self._create_error(f"line {line_number}: {format_single_line(key, 80)} must be {expected}")

    def _create_error(self, reason: str) -> ConfigError:
        return ConfigError(f"{self.path}: {reason}.", "Fix the file, or move it away; q has not changed it.")


def _get_file_signature(path: str) -> tuple[int, ...]:
    """Return values that change with the file, or () if it is missing or so new that a change could keep its ctime."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    is_recent = time.time() - status.st_ctime < _TIMESTAMP_RESOLUTION_SECONDS
    return () if is_recent else (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)


def _copy_settings(data: dict[str, Any]) -> dict[str, Any]:
    """Copy the two levels that `Config.set_value` modifies."""
    return {key: dict(value) if isinstance(value, dict) else value for key, value in data.items()}


@contextmanager
def edit_config(env: Environment) -> Iterator[Config]:
    """Yield the config under an exclusive lock, and save it atomically unless the block raises."""
    with files.lock_directory(env.config_directory):
        config = Config(env, is_editable=True)
        config.validate_round_trip()
        yield config
        migrations.record_migration(config.data)
        text = json.dumps({"version": CONFIG_VERSION, **config.data}, indent=2, ensure_ascii=False)
        content = f"{text}\n".encode(errors="backslashreplace")
        if len(content) > MAX_CONFIG_BYTES:
            message = f"That would make {config.path} larger than {MAX_CONFIG_BYTES >> 20} MB."
            raise ConfigError(message, "Nothing was changed.")
        files.write_atomically(config.path, content)
