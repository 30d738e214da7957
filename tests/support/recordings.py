"""Recorded provider traffic. It is kept outside the project, so tests that need it are skipped when it is absent."""

import json

import pytest

from tests.support.programs import ROOT
from tests.support.server import MockResponse

RECORDINGS_DIRECTORY = ROOT.parent / "shared/recorded"
INDEX = json.loads((RECORDINGS_DIRECTORY / "index.json").read_text()) if RECORDINGS_DIRECTORY.is_dir() else []
PROVIDERS_BY_DIRECTORY = {"responses": "openai", "chat": "local", "gemini": "google"}

requires_recordings = pytest.mark.skipif(not INDEX, reason=f"{RECORDINGS_DIRECTORY} does not exist")


def get_recording_provider(entry):
    directory = entry["file"].split("/")[0]
    return PROVIDERS_BY_DIRECTORY.get(directory, directory)


def load_recording(name):
    """Return a recording's index entry, a response that serves it, and its parsed events."""
    (entry,) = (entry for entry in INDEX if entry["file"] == name)
    data = (RECORDINGS_DIRECTORY / name).read_bytes()
    lines = [line[6:] for line in data.splitlines() if line.startswith(b"data: {")] or [data]
    return entry, MockResponse([data], entry["status"], entry["content_type"]), [json.loads(line) for line in lines]
