"""Keyring backends, chosen with PYTHON_KEYRING_BACKEND."""

import json
import threading
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


def get_keyring_variables(class_name):
    return {
        "PYTHON_KEYRING_BACKEND": f"tests.support.keyrings.{class_name}",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }


class FileKeyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        path = Path.home() / "keyring.json"
        return json.loads(path.read_text()).get(username) if path.exists() else None

    def set_password(self, service, username, password):
        (Path.home() / "keyring.json").write_text(json.dumps({username: password}))


class LockedKeyring(FileKeyring):
    def get_password(self, service, username):
        raise KeyringLocked


class HangingKeyring(FileKeyring):
    def get_password(self, service, username):
        (Path.home() / "keyring-was-asked").touch()
        threading.Event().wait()
