import os
import subprocess
import sys

from q.core import files

KILLED_WRITER_PROGRAM = """
import os, sys
from q.core import files
os.fsync = lambda _: os._exit(9)
files.write_atomically(sys.argv[1], b"key")
"""


def test_atomic_write_removes_only_temporary_files_of_killed_writers(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER_PROGRAM, tmp_path / "config.json"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"key"]
    expected_names = {f".q-draft-{os.getpid()}-unfinished", ".q-draft-of-mine"}
    for name in expected_names:
        (tmp_path / name).touch()
    files.write_atomically(str(tmp_path / "other"), b"")
    assert set(os.listdir(tmp_path)) == {*expected_names, "other"}


def test_role_file_in_utf_16_is_decoded(run_q, config_path):
    (config_path.parent / "roles").mkdir()
    (config_path.parent / "roles/cook.md").write_text("Sauté.\nServe.", "utf-16", newline="\r\n")
    assert run_q("role", "show", "cook").stdout == "Sauté.\nServe.\n"
