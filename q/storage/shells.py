"""Finding the identity under which a shell's conversation is stored."""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress

from q.core.environment import Environment
from q.core.errors import StorageError
from q.platform.process_identity import ShellIdentity, find_current_shell, has_shell_exited, list_exec_candidates
from q.storage.database import get_database_path, open_transaction


def find_conversation_shell(env: Environment) -> tuple[ShellIdentity, str] | None:
    """Return the result of `find_current_shell`, unless this command has replaced a shell that has a conversation.

    `bash -c 'q first; q second'` executes its last command without a fork, so that one has the shell's identity.
    """
    current_shell = find_current_shell(env)
    if not env.get_variable("Q_SHELL_PID").isdecimal() and os.path.exists(get_database_path(env)):
        with suppress(StorageError), open_transaction(env) as database:
            for candidate in list_exec_candidates(env.pid):
                if find_stored_identity(database, candidate):
                    return candidate, current_shell[1] if current_shell else "sh"
    return current_shell


def find_stored_identity(database: sqlite3.Connection, shell: ShellIdentity) -> ShellIdentity | None:
    """Return the key of the row for `shell`. It has another host if the host name changed while `shell` ran."""
    query = "SELECT host FROM shells WHERE pid = ? AND started = ? ORDER BY host = ? DESC"
    rows = database.execute(query, (shell.pid, shell.started, shell.host)).fetchall()
    if rows and (rows[0][0] == shell.host or not has_shell_exited(shell)):
        return shell._replace(host=rows[0][0])
    return None
