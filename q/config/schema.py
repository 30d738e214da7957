"""Every setting in config.json, declared once. The loader, the commands, the parser and completion derive from this.

The grammar imports this module on the offline fix's path, so it imports neither `typing` nor `json`.
"""

from __future__ import annotations

from q.core.limits import DEFAULT_WINDOW_MESSAGES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    ConfigData = Mapping[str, Any]

SHELLS = ("zsh", "bash")
FORMATS = ("markdown", "text", "json")
BOOLEANS = {"on": True, "off": False, "true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}

_MAX_INTEGER_DIGITS = 9
_SIZE_MULTIPLIERS = {"k": 10**3, "m": 10**6}


class InvalidValueError(ValueError):
    """A value does not fit its setting. `expected` describes the values that do."""

    def __init__(self, expected: str) -> None:
        super().__init__(expected)
        self.expected = expected


class Setting:
    """A value at `key`, which is `name` or `section.name`. `q config` does not offer an internal setting."""

    def __init__(self, key: str, *, is_internal: bool = False) -> None:
        self.key = key
        self.section_name, self.name = _split_key(key)
        self.is_internal = is_internal

    def get_stored_value(self, data: ConfigData) -> Any:
        """Return the value in `data`, unvalidated, or None if it is unset."""
        return ((data.get(self.section_name) or {}) if self.section_name else data).get(self.name)

    def get_value(self, data: ConfigData) -> object:
        """Return the value in the validated `data`, or the default."""
        raise NotImplementedError

    def validate_value(self, value: object) -> None:
        """Raise InvalidValueError unless config.json may hold `value`."""
        raise NotImplementedError

    def parse_text(self, text: str) -> object:
        """Return the value to store for the command-line `text`, or None for the default."""
        self.validate_value(text)
        return text

    def format_value(self, data: ConfigData) -> str:
        return str(self.get_value(data))

    def list_entries(self, data: ConfigData) -> Iterator[Setting]:
        """Yield the settings that `data` holds inside this one."""
        yield from ()


class BooleanSetting(Setting):
    def __init__(self, key: str, default: bool, *, is_internal: bool = False) -> None:
        super().__init__(key, is_internal=is_internal)
        self.default = default

    def get_value(self, data: ConfigData) -> bool:
        value: bool | None = self.get_stored_value(data)
        return self.default if value is None else value

    def validate_value(self, value: object) -> None:
        if not isinstance(value, bool):
            raise InvalidValueError("true or false")

    def parse_text(self, text: str) -> bool:
        if text.lower() not in BOOLEANS:
            raise InvalidValueError("on or off")
        return BOOLEANS[text.lower()]

    def format_value(self, data: ConfigData) -> str:
        return str(self.get_value(data)).lower()


class IntegerSetting(Setting):
    def __init__(self, key: str, default: int, *, minimum: int, maximum: int) -> None:
        super().__init__(key)
        self.default = default
        self.minimum = minimum
        self.maximum = maximum

    def get_value(self, data: ConfigData) -> int:
        value: int | None = self.get_stored_value(data)
        return self.default if value is None else value

    def validate_value(self, value: object) -> None:
        if not (type(value) is int and self.minimum <= value <= self.maximum):
            raise InvalidValueError(f"a whole number from {self.minimum} to {self.maximum}")

    def parse_text(self, text: str) -> object:
        value = int(text) if text.isdecimal() and len(text) <= _MAX_INTEGER_DIGITS else text
        self.validate_value(value)
        return value


class SizeSetting(IntegerSetting):
    """A number of bytes. The command line, and config.json, also take a decimal unit: 16KB or 2MB."""

    def get_value(self, data: ConfigData) -> int:
        value = self.get_stored_value(data)
        return self.default if value is None else self.parse_text(str(value))

    def validate_value(self, value: object) -> None:
        self.parse_text(str(value))

    def parse_text(self, text: str) -> int:
        number, multiplier = text.strip().lower().removesuffix("b"), 1
        if number[-1:] in _SIZE_MULTIPLIERS:
            number, multiplier = number[:-1].strip(), _SIZE_MULTIPLIERS[number[-1]]
        is_number = number.isascii() and number.replace(".", "", 1).isdecimal() and len(number) <= _MAX_INTEGER_DIGITS
        if not (is_number and self.minimum <= (size := round(float(number) * multiplier)) <= self.maximum):
            raise InvalidValueError(f"a size from {self.minimum} bytes to {self.maximum // 10**6}MB, such as 16KB")
        return size

    def format_value(self, data: ConfigData) -> str:
        return str(self.get_value(data) or "")


class StringSetting(Setting):
    """The default is "". The value of a secret setting is never printed."""

    def __init__(self, key: str, *, is_secret: bool = False) -> None:
        super().__init__(key)
        self.is_secret = is_secret

    def get_value(self, data: ConfigData) -> str:
        return self.get_stored_value(data) or ""

    def validate_value(self, value: object) -> None:
        if not isinstance(value, str):
            raise InvalidValueError("a string")
        if "\0" in value:
            raise InvalidValueError("a string with no NUL in it")


class ModelSetting(StringSetting):
    """A model id. The command line also checks it against the catalog, which is in a higher layer."""

    def get_value(self, data: ConfigData) -> str:
        return super().get_value(data).strip()


class UrlSetting(StringSetting):
    def validate_value(self, value: object) -> None:
        _validate_url(value)


class BaseUrlSetting(StringSetting):
    """A stored value is checked as a URL only when its provider is used, so it cannot break the other providers."""

    def parse_text(self, text: str) -> str:
        _validate_url(text)
        return text


class ChoiceSetting(Setting):
    def __init__(self, key: str, default: str, choices: tuple[str, ...]) -> None:
        super().__init__(key)
        self.default = default
        self.choices = choices

    def get_value(self, data: ConfigData) -> str:
        return self.get_stored_value(data) or self.default

    def validate_value(self, value: object) -> None:
        if value not in self.choices:
            raise InvalidValueError(f"one of {', '.join(self.choices)}")

    def parse_text(self, text: str) -> object:
        return super().parse_text(text.lower())


class PersonaSetting(ChoiceSetting):
    """`labels` maps each choice to its text in the menu. The command line accepts either, since cbot used labels."""

    def __init__(self, key: str, labels: dict[str, str]) -> None:
        super().__init__(key, "", tuple(labels))
        self.labels = labels

    def parse_text(self, text: str) -> str | None:
        normalized_text = " ".join(text.lower().split())
        if normalized_text == "default":
            return None
        for choice, label in self.labels.items():
            if normalized_text in (choice, label):
                return choice
        raise InvalidValueError(f"one of {', '.join(self.choices)} or default")


class MappingSetting(Setting):
    """An object that maps any name to a string. Each entry is a setting of the class `entry_class`."""

    def __init__(
        self,
        key: str,
        entry_class: type[StringSetting] = StringSetting,
        *,
        is_secret: bool = False,
        is_internal: bool = False,
    ) -> None:
        super().__init__(key, is_internal=is_internal)
        self._entry_class = entry_class
        self._is_secret = is_secret

    def get_entry(self, name: str) -> StringSetting:
        return self._entry_class(f"{self.key}.{name}", is_secret=self._is_secret)

    def get_value(self, data: ConfigData) -> dict[str, str]:
        return {name: value for name, value in (self.get_stored_value(data) or {}).items() if value is not None}

    def validate_value(self, value: object) -> None:
        if not isinstance(value, dict):
            raise InvalidValueError("an object")

    def list_entries(self, data: ConfigData) -> Iterator[Setting]:
        return map(self.get_entry, self.get_value(data))


class ToolListSetting(Setting):
    """The tool registry. q.tools.http validates each entry's other fields when the tool is used."""

    def get_value(self, data: ConfigData) -> list[dict[str, Any]]:
        return self.get_stored_value(data) or []

    def validate_value(self, value: object) -> None:
        if not isinstance(value, list):
            raise InvalidValueError("a list")
        for number, entry in enumerate(value, 1):
            if not (isinstance(entry, dict) and isinstance(entry.get("name"), str)):
                raise InvalidValueError(f"a list of objects with a name, and entry {number} is not one")


class ServerMapSetting(Setting):
    """MCP servers by name. q.tools.mcp_client validates each entry, so an invalid one does not affect the others."""

    def get_value(self, data: ConfigData) -> dict[str, Any]:
        return self.get_stored_value(data) or {}

    def validate_value(self, value: object) -> None:
        if not isinstance(value, dict):
            raise InvalidValueError("an object")


def _split_key(key: str) -> tuple[str, str]:
    """Return the section, or "" at the top level, and the name. A name inside a section may contain dots."""
    section_name, separator, name = key.partition(".")
    return (section_name, name) if separator else ("", key)


def _validate_url(value: object) -> None:
    from q.net.routes import is_http_url

    if not (isinstance(value, str) and is_http_url(value)):
        raise InvalidValueError("an http or https URL")


# In the order of `q config list`.
SETTINGS: tuple[Setting, ...] = (
    DEFAULT_MODEL := ModelSetting("defaultModel"),
    WEB_MODEL := ModelSetting("webModel"),
    STREAM := BooleanSetting("features.stream", True),
    WEB_SEARCH := BooleanSetting("features.web", True),
    THINKING := BooleanSetting("features.think", False),
    USE_TOOLS := BooleanSetting("features.tools", True),
    PHRASE_TOOL_RESULT := BooleanSetting("features.regexPhraseWithLLM", True),
    OUTPUT_FORMAT := ChoiceSetting("features.format", "markdown", FORMATS),
    CONTEXT_MESSAGES := IntegerSetting("contextMessages", DEFAULT_WINDOW_MESSAGES, minimum=0, maximum=1000),
    MAX_INPUT_BYTES := SizeSetting("maxInputBytes", 0, minimum=200, maximum=20_000_000),
    LOCAL_IDLE_SECONDS := IntegerSetting("localIdleSeconds", 600, minimum=1, maximum=86_400),
    MCP_IDLE_SECONDS := IntegerSetting("mcpIdleSeconds", 300, minimum=1, maximum=86_400),
    PersonaSetting("persona.length", {"short": "1-2 line chat", "long": "explaining paragraphs"}),
    PersonaSetting("persona.style", {"professional": "professional", "friendly": "friendly", "genz": "genz lang"}),
    TELEMETRY_ENABLED := BooleanSetting("telemetry.enabled", False, is_internal=True),
    TELEMETRY_DISMISSED := BooleanSetting("telemetry.dismissed", False, is_internal=True),
    TELEMETRY_ENDPOINT := UrlSetting("telemetry.endpoint"),
    API_KEYS := MappingSetting("keys", is_secret=True),
    KEY_COMMANDS := MappingSetting("keyCommands"),
    BASE_URLS := MappingSetting("baseUrls", BaseUrlSetting),
    LOCAL_MODELS := MappingSetting("localModels", is_internal=True),
    TOOL_ENTRIES := ToolListSetting("tools", is_internal=True),
    MCP_SERVERS := ServerMapSetting("mcpServers", is_internal=True),
    MODEL_DEFAULTS_MIGRATED := BooleanSetting("modelDefaultsMigrated", False, is_internal=True),
)

FEATURE_SETTINGS = {setting.name: setting for setting in SETTINGS if setting.section_name == "features"}
PERSONA_SETTINGS = tuple(setting for setting in SETTINGS if isinstance(setting, PersonaSetting))
PERSONA = {setting.name: setting.choices for setting in PERSONA_SETTINGS}
