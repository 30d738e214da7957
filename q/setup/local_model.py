"""Downloading a local model, verifying that it loads, and making it the default."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from q.config import schema
from q.config.loader import Config, edit_config
from q.core import files
from q.core.environment import Environment, ensure_private_directory
from q.core.errors import InputError, NotFoundError
from q.core.host import ClientHost
from q.core.text import format_count, strip_control_sequences
from q.models.catalog import MANAGED_PROVIDER
from q.models.endpoint import ModelEndpoint
from q.models.local import server
from q.models.local.downloads import ModelRepository, RemoteFile, format_size, get_model_name
from q.setup.default_model import save_default_model
from q.setup.prompts import ask_confirmation, print_message

DEFAULT_REPOSITORY = "ggml-org/Qwen3.5-4B-GGUF"

_REPOSITORY_PATTERN = r"(?a)(?:(?:https://)?(?:hf|huggingface)\.co/)?(\w[\w.-]{0,95}/\w[\w.-]{0,95})/?(?::([\w.-]+))?"


def set_up_local_model(env: Environment, source: str, ask_first: bool) -> bool:
    """Make `source` the default model. Return False if the user declines the download.

    `source` is a file path, a Hugging Face repository, or "" for `DEFAULT_REPOSITORY`.
    """
    config = Config(env)
    config.validate_round_trip()
    if not (model_path := _obtain_model_file(env, source, ask_first)):
        return False
    with open(model_path, "rb") as model_file:
        if model_file.read(4) != b"GGUF":
            raise InputError(f"{model_path} is not a GGUF model.", "llama-server reads only that format.")
    model_name = re.sub(r"[^\w.+-]+", "-", get_model_name(model_path)).strip("-") or "model"
    _start_server(env, model_path, model_name, config.local_idle_seconds)
    with edit_config(env) as config:
        config.set_value(schema.LOCAL_MODELS.get_entry(model_name), model_path)
    save_default_model(f"{MANAGED_PROVIDER.name}/{model_name}", env)
    print_message(
        f"Its server starts when you ask, and stops after {_format_duration(config.local_idle_seconds)} unused."
    )
    return True


def _obtain_model_file(env: Environment, source: str, ask_first: bool) -> str:
    """Return the path of the model's file, downloading it if necessary, or "" if the user declines."""
    path = os.path.abspath(os.path.join(env.cwd, os.path.expanduser(source)))
    if os.path.isfile(path):
        return path
    match = re.fullmatch(_REPOSITORY_PATTERN, source or DEFAULT_REPOSITORY)
    if not match or match[1].lower().endswith(".gguf"):
        hint = "Name a .gguf file, or a Hugging Face repository as OWNER/NAME."
        raise NotFoundError(f"There is no file {source}.", hint)
    server.find_llama_server(env)  # fail before downloading gigabytes
    return _download_model(env, match[1], match[2] or "", ask_first)


def _start_server(env: Environment, model_path: str, model_name: str, idle_seconds: int) -> None:
    """Replace any running llama-server, which verifies that the model loads."""
    server.find_llama_server(env)
    server.stop_all_servers(env)
    llama_server = server.LlamaServer(env, model_path)
    endpoint = ModelEndpoint(MANAGED_PROVIDER, model_name, *llama_server.reserve_address())
    for _ in llama_server.ensure_running(endpoint, idle_seconds, ClientHost()):
        print_message(f"Loading {model_name}.")


def _format_duration(seconds: int) -> str:
    return format_count(seconds, "second") if seconds % 60 else format_count(seconds // 60, "minute")


def _download_model(env: Environment, repository_name: str, quantization: str, ask_first: bool) -> str:
    """Download the missing files. Return the path of the model's first file, or "" if the user declines."""
    repository = ModelRepository(env, repository_name)
    directory = Path(env.state_directory, "models", repository_name.replace("/", "--"))
    paths = {file: directory / os.path.basename(file.path) for file in repository.select_files(quantization)}
    first_path = next(iter(paths.values()))
    if missing_files := _list_missing_files(paths):
        size = format_size(sum(file.size for file in missing_files))
        summary = f"{get_model_name(first_path.name)}, from {repository_name}, is a download of {size}."
        print_message(strip_control_sequences(f"{summary}\nIt goes in {directory}"))
        if ask_first and not ask_confirmation("Download it?", default=True):
            return ""
        ensure_private_directory(env.state_directory)
        ensure_private_directory(str(directory.parent))
        with files.lock_directory(str(directory)):
            for file in _list_missing_files(paths):  # another process may have downloaded some before the lock
                with _ProgressDisplay(file.size) as progress:
                    repository.download_file(file, paths[file], progress.show_progress)
    return str(first_path)


def _list_missing_files(paths: dict[RemoteFile, Path]) -> list[RemoteFile]:
    return [file for file, path in paths.items() if not path.is_file() or path.stat().st_size != file.size]


class _ProgressDisplay:
    """Redraws one line on a terminal. Otherwise it prints a line for every 10%."""

    def __init__(self, size: int) -> None:
        self._total_bytes = size
        self._is_terminal = sys.stderr.isatty()
        self._last_step = -1

    def __enter__(self) -> _ProgressDisplay:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal and self._last_step >= 0:
            print_message()

    def show_progress(self, byte_count: int) -> None:
        step = byte_count * (1000 if self._is_terminal else 10) // self._total_bytes
        if step != self._last_step:
            self._last_step = step
            percentage = byte_count * 100 // self._total_bytes
            line = f"{percentage:3}%  {format_size(byte_count):>8} of {format_size(self._total_bytes)}"
            print(f"\r{line}" if self._is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)
