"""Secrets that another field of the same record, or an enclosing field, identifies.

The document parser and the table parser both produce trees of `Field`, so these rules apply to every format.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.base64_text import decode_base64_text
from q.redaction.decoded_views import Span
from q.redaction.names import Sensitivity, classify_label, classify_name, is_public_name
from q.redaction.values import is_distinctive, is_placeholder, is_secret_value, measure_scheme

_NAME_WORDS = {"name", "key", "label", "variable", "parameter", "param", "option", "id", "path", "field", "property"}
_VALUE_WORDS = {"value", "val", "default", "string", "setting", "plaintext", "computed", "raw", "contents", "list"}
_MARKER_FLAGS = {"sensitive", "secret", "issecret", "secure", "secured", "masked", "concealed", "noecho", "hidden"}
_MARKER_TYPES = {"securestring", "concealed", "secret", "secret_text", "sensitive"}
_MAX_PAIR_RECORD_SIZE = 30  # no name/value record has more fields, and scanning them would be quadratic
_SENSITIVITY_OBJECTS = {"after_sensitive": "after", "before_sensitive": "before", "sensitive_values": "values"}
_BITWARDEN_FIELD_NAMES = {"name", "value", "type", "linkedid"}
_PRIVATE_JWK_MEMBERS = {"d", "p", "q", "dp", "dq", "qi", "k"}


class Field:
    """A node of a parsed document or table. `name` is empty for a list item, and `value` for a container."""

    __slots__ = ("children", "header", "is_detached", "is_literal", "name", "start", "value")

    def __init__(
        self, name: str, value: str = "", start: int = 0, *, is_literal: bool = True, is_detached: bool = False
    ) -> None:
        self.name, self.value, self.start = name, value, start
        self.is_literal = is_literal  # False if the value may be an expression or prose
        self.is_detached = is_detached  # True if no operator joins name and value, so it is not an assignment
        self.header = ""  # the text that opens a block, such as `resource "random_password" "db"`
        self.children: list[Field] = []


def is_value_name(name: str) -> bool:
    """Return True if a field called `name` holds the value of a name/value pair."""
    folded_name = name.lower()
    return folded_name in _VALUE_WORDS or folded_name.endswith("value")


def contains_value_word(text: str) -> bool:
    """Return False if no part of `text` satisfies `is_value_name`."""
    return any(map(text.lower().__contains__, _VALUE_WORDS))


def find_record_secrets(fields: list[Field], parent_name: str = "", resource_type: str = "") -> Iterator[Span]:
    """Yield the secrets in `fields`. `resource_type` is the `type` or block header of the nearest ancestor."""
    is_sensitive_parent = classify_name(parent_name)
    if not is_sensitive_parent:
        for field in fields:
            if field.name or field.children:
                break
        else:
            return  # only words, such as a call's arguments
    for record in _split_records(fields):
        scalars = {field.name.lower(): field.value for field in record if field.name and field.value}
        record_type = scalars.get("type") or resource_type
        yield from _find_flagged_values(record)
        is_encoded = _is_encoded_fragment(scalars)
        has_secret_items = "kind" in scalars or is_sensitive_parent
        for field in record:
            if not (field.name or field.children or has_secret_items):
                continue  # a word of a log line, which is the most frequent field
            if (is_encoded and field.name and field.value) or _is_declared_secret(field, scalars, record_type):
                yield from _find_leaf_values(field)
            elif field.value and (span := _check_value(field, _get_sensitivity(field, scalars, parent_name))):
                yield span
            elif field.children:
                name = _get_container_name(field, scalars, parent_name)
                yield from find_record_secrets(field.children, name, field.header or record_type)


def _get_container_name(field: Field, scalars: dict[str, str], parent_name: str) -> str:
    """Return the name that describes the children of `field`."""
    if field.name == "data" and "lease_duration" in scalars:  # a response from Vault
        return "secrets"
    return parent_name if field.name in ("value", "data") else field.name


def _split_records(fields: list[Field]) -> Iterator[list[Field]]:
    """Split `fields` wherever a name recurs, since flat output and fragments have no delimiter between records."""
    record: list[Field] = []
    names: set[str] = set()
    for field in fields:
        # A diff repeats a name on adjacent lines.
        if field.name in names and field.name and field.name != record[-1].name:
            yield record
            record, names = [], set()
        record.append(field)
        names.add(field.name)
    yield record


def _is_declared_secret(field: Field, scalars: dict[str, str], record_type: str) -> bool:
    """Return True if the record declares everything in `field` secret, whatever its name and value."""
    name = field.name.lower()
    if name in ("data", "stringdata", "string_data") and field.children:
        if "kind" in scalars or "kubernetes_secret" in record_type:
            return scalars.get("kind", "Secret") == "Secret"
        return _is_base64_mapping(field.children)  # a Secret whose `kind` was cut off
    if name == "data":
        return "/secrets/" in scalars.get("name", "") or bool(scalars.get("datacrc32c"))
    if name == "result":
        return "random_password" in record_type or "bcrypt_hash" in scalars
    if name in _PRIVATE_JWK_MEMBERS:
        return "kty" in scalars
    if name.endswith("codes"):
        return "recovery" in name or "backup" in name
    if is_value_name(name):
        return _has_secret_marker(scalars)
    # The end of a Secret whose `data:` line was cut off.
    return scalars.get("kind") == "Secret" and name != "kind" and decode_base64_text(field.value) is not None


def _is_encoded_fragment(scalars: dict[str, str]) -> bool:
    """Return True if `scalars` are entries from the middle of a Secret's `data`: several, and all text in base64."""
    return len(scalars) > 1 and all(
        len(value) >= 8 and len(value) % 4 == 0 and decode_base64_text(value) and not _is_generic_name(name)
        for name, value in scalars.items()
    )


def _is_generic_name(name: str) -> bool:
    """Return True for the fields in which APIs return ordinary data in base64."""
    return is_value_name(name) or name.endswith(("id", "cursor")) or name in ("key", "content", "body")


def _is_base64_mapping(fields: list[Field]) -> bool:
    """Return True if the values of `fields` are base64, of text or of binary data. The last may be truncated."""
    values = [field.value for field in fields if field.value and not is_placeholder(field.value)]
    encoded_flags = [_is_base64(value) for value in values]
    return any(encoded_flags) and 2 * sum(encoded_flags) >= len(values) - 1 and all(field.name for field in fields[:1])


def _is_base64(value: str) -> bool:
    if not re.fullmatch(r"[A-Za-z0-9+/]++={0,2}", value):
        return False
    return bool(decode_base64_text(value)) or (len(value) % 4 == 0 and value.endswith("="))


def _find_flagged_values(record: list[Field]) -> Iterator[Span]:
    """Yield the attributes that Terraform's JSON flags in a parallel object, such as `after_sensitive`."""
    containers = {field.name: field.children for field in record if field.children}
    for flags_name, values_name in _SENSITIVITY_OBJECTS.items():
        if flags_name in containers:
            names = {flag.name for flag in containers[flags_name] if flag.value == "true"}
            for field in containers.get(values_name, ()):
                if field.name in names:
                    yield from _find_leaf_values(field)


def _has_secret_marker(scalars: dict[str, str]) -> bool:
    if any(scalars.get(flag, "").lower() == "true" for flag in _MARKER_FLAGS):
        return True
    if "full-tokenid" in scalars:  # Proxmox
        return True
    if scalars.get("type") == "1" and "name" in scalars and scalars.keys() <= _BITWARDEN_FIELD_NAMES:
        return True  # a hidden field
    return scalars.get("type", "").lower() in _MARKER_TYPES or "/secrets/" in scalars.get("id", "")


def _find_leaf_values(field: Field) -> Iterator[Span]:
    if not field.value:
        for child in field.children:
            yield from _find_leaf_values(child)
    elif _is_data(field) and field.value not in ("null", "None") and not is_placeholder(field.value):
        yield field.start, field.start + len(field.value)


def _is_data(field: Field) -> bool:
    """Return False if the value of `field` may be an expression or prose."""
    return field.is_literal or (
        is_distinctive(field.value) and not re.match(r"[a-z_]\w*(?:\.[a-z_]|[(\[])", field.value)
    )


def _get_sensitivity(field: Field, scalars: dict[str, str], parent_name: str) -> Sensitivity:
    """Return the sensitivity of the name that applies to `field`: its own, a sibling's value, or its parent's."""
    parent_sensitivity = classify_name(parent_name)
    if is_value_name(field.name):
        return max(parent_sensitivity, _classify_sibling_names(field, scalars))
    own_sensitivity = classify_label(field.name) if field.is_detached else Sensitivity.NONE
    if not parent_sensitivity or not field.is_literal:
        return own_sensitivity
    # A list holds secrets, and so does a mapping with a plural name, such as `api_keys`.
    is_member = not field.name or (parent_name[-1] in "sS" and not is_public_name(field.name))
    return max(own_sensitivity, min(parent_sensitivity, Sensitivity.TOKEN)) if is_member else own_sensitivity


def _classify_sibling_names(field: Field, scalars: dict[str, str]) -> Sensitivity:
    """Return the sensitivity of the name in a name/value record. A random value is suspect under an unknown name."""
    if len(scalars) > _MAX_PAIR_RECORD_SIZE:
        return Sensitivity.NONE
    names = [
        value
        for name, value in scalars.items()
        if (name in _NAME_WORDS or name.endswith(("name", "key"))) and value.count(" ") < 4 and value != field.value
    ]
    is_suspect = names and len(field.value) >= 20 and not any(is_public_name(name[:200]) for name in names)
    return max([Sensitivity.HINT if is_suspect else Sensitivity.NONE, *map(classify_name, names)])


def _check_value(field: Field, sensitivity: Sensitivity) -> Span | None:
    """Return the span of the value of `field` if it is a secret at the given `sensitivity`."""
    if not sensitivity:
        return None
    scheme_length = measure_scheme(field.value)
    value = field.value[scheme_length:]
    if sensitivity is not Sensitivity.PASSWORD and "\n" in value:
        value = "".join(map(str.strip, value.split("\n")))  # a wrapped token
    if is_secret_value(value, sensitivity) and _is_data(field):
        return field.start + scheme_length, field.start + len(field.value)
    return None
