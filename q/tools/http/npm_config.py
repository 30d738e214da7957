"""Finds the npm registry that the user has configured."""

from __future__ import annotations

import configparser
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from q.core.environment import Environment
from q.core.text import decode_text

_NPM_TIMEOUT_SECONDS = 10


def find_npm_registry(env: Environment) -> str:
    """Return the registry's URL, or "". A project's .npmrc is ignored, since the tool is used in every directory."""
    return _get_npm_variable(env, "registry") or _read_user_npmrc(env) or _run_npm_config(env)


def _get_npm_variable(env: Environment, setting: str) -> str:
    name = f"npm_config_{setting}"
    return (env.get_variable(name) or env.get_variable(name.upper())).strip()


def _read_user_npmrc(env: Environment) -> str:
    """pnpm, Yarn and Bun also use this file, so it must be readable where npm is not installed."""
    path = Path(env.cwd, _get_npm_variable(env, "userconfig") or os.path.join(env.home_directory, ".npmrc"))
    parser = configparser.ConfigParser(
        delimiters=("=",), inline_comment_prefixes=(";", "#"), allow_no_value=True, strict=False, interpolation=None
    )
    with suppress(OSError, configparser.Error):
        # .npmrc has no section header, and an indented line does not continue the previous value.
        parser.read_file(["[npm]", *map(str.strip, decode_text(path.read_bytes()).splitlines())])
    registry = (parser.get("npm", "registry", fallback="") or "").strip("\"'")
    return re.sub(r"\$\{(\w+)\}", lambda variable: env.get_variable(variable[1]), registry)


def _run_npm_config(env: Environment) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            ["npm", "config", "get", "registry", "--no-update-notifier"],
            cwd="/",
            env=env.variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_NPM_TIMEOUT_SECONDS,
        )
        return decode_text(output).strip()
    return ""
