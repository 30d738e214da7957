"""The tools of the `read` permission."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from q.core.environment import Environment
from q.core.messages import ToolDefinition
from q.core.permissions import Permission, PermissionRequest
from q.tools.builtin.arguments import ToolArguments
from q.tools.builtin.definitions import READ_TOOLS
from q.tools.builtin.read_call import ReadCall
from q.tools.project.errors import FileAccessError
from q.tools.project.paths import PathClass, classify_path, is_within, resolve_path
from q.tools.project.reading import format_path, list_directory, read_file
from q.tools.project.search import search_files
from q.tools.toolset import Toolset


class FileToolset(Toolset):
    reports_failures = False

    def __init__(self, env: Environment, redact: Callable[[str], str]) -> None:
        self._env = env
        self._redact = redact

    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        return list(READ_TOOLS)

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> ReadCall:
        env, values = self._env, ToolArguments(name, arguments)
        path = values.get_text("path", None if name == "read_file" else ".")
        location = path_class, real_path = self._locate_path(path)
        target = self._describe_path(real_path, path if path_class is not PathClass.INSIDE else "")
        if name == "read_file":
            offset, limit = values.get_integer("offset", 1), values.get_integer("limit", 0)
            operation = partial(read_file, env, path, offset, limit)
        elif name == "list_directory":
            operation, target = partial(list_directory, env, path), f"the file names in {target}"
        else:
            pattern = values.get_text("pattern")
            operation, target = partial(search_files, env, pattern, path), f"the lines matching {pattern!r} in {target}"

        def read_text() -> str:
            if self._locate_path(path) != location:
                raise FileAccessError(f"{format_path(path)} changed its target after the permission was checked.")
            return operation(redact=self._redact)

        if path_class is PathClass.INSIDE:
            return ReadCall(PermissionRequest(Permission.READ_PROJECT, target), read_text)
        warning = f"This is {path_class.value}, so no permission covers it."
        return ReadCall(PermissionRequest(Permission.READ_PROTECTED_PATH, target, warning), read_text)

    def _locate_path(self, path: str) -> tuple[PathClass, str]:
        return classify_path(self._env, path), os.path.realpath(resolve_path(self._env, path))

    def _describe_path(self, real_path: str, requested_path: str) -> str:
        """Name the file that would be opened, since links and `..` can disguise it."""
        cwd = os.path.realpath(self._env.cwd)
        description = format_path(os.path.relpath(real_path, cwd) if is_within(real_path, cwd) else real_path)
        is_link = requested_path and os.path.islink(resolve_path(self._env, requested_path))
        return f"{description} (through {format_path(os.path.basename(requested_path))})" if is_link else description
