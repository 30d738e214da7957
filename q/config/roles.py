"""Roles: saved instructions, one Markdown file each. Listing them does not import `re`."""

from __future__ import annotations

import os

from q.core.environment import Environment
from q.core.errors import InputError, InputTooLargeError, NotFoundError, UsageError

MAX_ROLE_BYTES = 100_000


def _is_role_name(name: str) -> bool:
    return name[:1] not in ("", ".", "-") and all(character.isalnum() or character in "_.-" for character in name)


def _get_roles_directory(env: Environment) -> str:
    return os.path.join(env.config_directory, "roles")


def _get_role_path(env: Environment, name: str) -> str:
    if not _is_role_name(name):
        raise UsageError(f"Invalid role name {name!r}.", "Use letters, digits, dots and dashes.")
    return os.path.join(_get_roles_directory(env), f"{name}.md")


def _get_existing_role_path(env: Environment, name: str) -> str:
    if not os.path.lexists(path := _get_role_path(env, name)):
        raise NotFoundError(f"There is no role named {name}.", f"See them with: {env.program_name} role list")
    return path


def list_roles(env: Environment) -> list[str]:
    entries = os.listdir(_get_roles_directory(env)) if os.path.isdir(_get_roles_directory(env)) else []
    return sorted(filter(_is_role_name, (entry.removesuffix(".md") for entry in entries if entry.endswith(".md"))))


def read_role(env: Environment, name: str) -> str:
    with open(_get_existing_role_path(env, name), "rb") as file:
        return decode_role(file.read(MAX_ROLE_BYTES + 2), file.name)


def decode_role(content: bytes, source: str) -> str:
    from q.core.text import decode_text

    if len(content.removesuffix(b"\n")) > MAX_ROLE_BYTES:
        raise InputTooLargeError(
            f"{source} is larger than {MAX_ROLE_BYTES // 1000} KB, the limit for a role.", "Shorten it."
        )
    text = decode_text(content).replace("\r\n", "\n").replace("\r", "\n").strip()
    if "\0" in text:
        raise InputError(f"{source} is binary, and a role is text.")
    return text


def write_role(env: Environment, name: str, text: str) -> str:
    """Save `text` as the role `name`, and return the file's path."""
    from q.core import files

    path = _get_role_path(env, name)
    with files.lock_directory(env.config_directory), files.lock_directory(_get_roles_directory(env)):
        files.write_atomically(path, f"{text}\n".encode())
    return path


def remove_role(env: Environment, name: str) -> None:
    os.unlink(_get_existing_role_path(env, name))
