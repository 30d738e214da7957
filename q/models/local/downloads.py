"""Selects and downloads a model file from Hugging Face.

huggingface_hub restarts an interrupted download, and `llama-server -hf` cannot ask for confirmation first.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

import httpcore

from q.core.environment import Environment
from q.core.errors import ConfigError, LocalModelError
from q.core.text import format_single_line
from q.models.endpoint import remove_url_credentials
from q.net.exchange import HttpExchange
from q.net.redirects import RedirectError, is_same_origin, open_with_redirects
from q.net.routes import is_http_url

# Best first: about four bits per weight gives the best ratio of size to quality.
QUANTIZATIONS = ("Q4_K_M", "Q4_K_S", "Q4_K_XL", "Q4_0", "MXFP4", "IQ4_XS", "Q5_K_M", "Q6_K", "Q8_0")

_MAX_REDIRECTS = 10
_MAX_LIST_PAGES = 20
_SHARD_SUFFIX = r"-\d{5}-of-\d{5}(?=\.gguf$)"
_AUXILIARY_FILE = r"(?i)mmproj|imatrix\.gguf|(^|/)(mtp|eagle\d?|draft)-"


class RemoteFile(NamedTuple):
    path: str
    size: int
    sha256: str


def format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def get_model_name(path: str) -> str:
    return re.sub(r"(?i)\.gguf$", "", re.sub(_SHARD_SUFFIX, "", os.path.basename(path)))


class ModelRepository:
    def __init__(self, env: Environment, name: str) -> None:
        self._env = env
        self._name = name
        self._hub_url = env.get_variable("HF_ENDPOINT").rstrip("/") or "https://huggingface.co"
        if not is_http_url(self._hub_url):
            value = format_single_line(remove_url_credentials(self._hub_url), 100)
            raise ConfigError(f"Invalid HF_ENDPOINT '{value}': expected an http:// or https:// URL.")

    def select_files(self, quantization: str) -> list[RemoteFile]:
        """Return the files of one model. A large model has several shards."""
        shards_by_path: dict[str, list[RemoteFile]] = {}
        for file in sorted(self._list_files()):
            if file.path.endswith(".gguf") and not re.search(_AUXILIARY_FILE, file.path):
                shards_by_path.setdefault(re.sub(_SHARD_SUFFIX, "", file.path), []).append(file)
        if not shards_by_path:
            raise LocalModelError(f"{self._name} has no .gguf file.", "Look for a repository whose name ends in -GGUF.")
        paths_by_size = sorted(shards_by_path, key=lambda path: sum(file.size for file in shards_by_path[path]))
        for candidate in (quantization,) if quantization else QUANTIZATIONS:
            for path in paths_by_size:
                if re.search(rf"(?i)(^|[-._/]){re.escape(candidate.removesuffix('.gguf'))}[-./]", path):
                    return shards_by_path[path]
        if quantization:
            model_names = ", ".join(map(get_model_name, paths_by_size))
            raise LocalModelError(f"{self._name} has no {quantization}.", f"It has: {model_names}")
        return shards_by_path[paths_by_size[0]]

    def download_file(self, file: RemoteFile, path: Path, report_progress: Callable[[int], None]) -> None:
        """Download to a resumable partial file, and rename that to `path` once its size and hash are verified."""
        partial_path = path.with_name(f"{path.name}.{file.sha256[:12] or file.size}.part")
        partial_path.touch(0o600)
        missing_bytes, free_bytes = file.size - partial_path.stat().st_size, shutil.disk_usage(path.parent).free
        if missing_bytes > free_bytes:
            message = f"{path.parent} has {format_size(free_bytes)} free, and needs {format_size(missing_bytes)}."
            raise LocalModelError(message, "Free some disk space.")
        if missing_bytes > 0:
            self._resume_download(file, partial_path, report_progress)
        with open(partial_path, "rb") as content:
            has_expected_size = partial_path.stat().st_size == file.size
            if not has_expected_size or file.sha256 not in ("", hashlib.file_digest(content, "sha256").hexdigest()):
                partial_path.unlink()
                message = f"The download of {file.path} was damaged (wrong size or SHA-256), and was deleted."
                raise LocalModelError(message, "Run the command again.")
            os.fsync(content.fileno())
        partial_path.replace(path)

    def _list_files(self) -> Iterator[RemoteFile]:
        url = f"{self._hub_url}/api/models/{self._name}/tree/main?recursive=true"
        for _ in range(_MAX_LIST_PAGES):
            with self._open_url(url, {}) as exchange:
                text, next_link = exchange.read_text(), exchange.http_response.links.get("next")
            try:
                entries = [entry for entry in json.loads(text) if entry["type"] == "file"]
                yield from [_parse_file_entry(entry) for entry in entries if entry["path"].isprintable()]
                if not next_link:
                    return
                url = urljoin(url, next_link["url"])
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                message = f"The hub sent no list of the files of {self._name}."
                raise LocalModelError(message, "Check HF_ENDPOINT.") from error

    def _resume_download(self, file: RemoteFile, partial_path: Path, report_progress: Callable[[int], None]) -> None:
        offset = partial_path.stat().st_size
        url = f"{self._hub_url}/{self._name}/resolve/main/{quote(file.path)}"
        headers = {"range": f"bytes={offset}-"} if offset else {}
        with self._open_url(url, headers) as exchange, open(partial_path, "ab") as content:
            if exchange.status_code != 206:
                offset = content.truncate(0)
            reason = "the connection closed"
            try:
                for chunk in exchange.http_response.iter_raw():
                    offset += content.write(chunk)
                    if offset > file.size:
                        break
                    report_progress(offset)
            except (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException) as error:
                reason = format_single_line(str(error), 100) or type(error).__name__
        if offset < file.size:
            message = f"The download stopped at {format_size(offset)} of {format_size(file.size)} ({reason})."
            raise LocalModelError(message, "Run the command again to resume it.")

    @contextmanager
    def _open_url(self, url: str, headers: dict[str, str]) -> Iterator[HttpExchange]:
        """Files are served from other hosts, and HF_TOKEN is sent only to the hub."""
        token = self._env.get_variable("HF_TOKEN").strip()

        def get_headers(request_url: str) -> dict[str, str]:
            is_authorized = token and is_same_origin(request_url, self._hub_url)
            credentials = {"authorization": f"Bearer {token}"} if is_authorized else {}
            return {**headers, **credentials, "accept-encoding": "identity"}

        if not is_http_url(url):
            raise LocalModelError(f"The hub sent an invalid link for {self._name}.", "Check HF_ENDPOINT.")
        try:
            with open_with_redirects(self._env, url, get_headers, max_redirects=_MAX_REDIRECTS) as exchange:
                if exchange.status_code not in (200, 206):
                    raise self._create_status_error(exchange.status_code)
                yield exchange
        except RedirectError as error:
            raise error.replace_message(error.message, "Check HF_ENDPOINT.") from error

    def _create_status_error(self, status_code: int) -> LocalModelError:
        if status_code in (401, 403, 404):  # The hub does not reveal whether a private repository exists.
            hint = "Check the name. If it is private or gated, get access to it and export HF_TOKEN."
            return LocalModelError(f"The hub has no {self._name} that you may read (HTTP {status_code}).", hint)
        return LocalModelError(f"The hub failed (HTTP {status_code}).", "Try again shortly.")


def _parse_file_entry(entry: dict[str, Any]) -> RemoteFile:
    digest = (entry.get("lfs") or {}).get("oid", "")
    return RemoteFile(entry["path"], int(entry["size"]), re.sub("[^0-9a-f]", "", digest))
