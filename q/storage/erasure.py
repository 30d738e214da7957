"""Erasing deleted text from conversations.db in short transactions, so that concurrent questions do not wait."""

from __future__ import annotations

import os
import sqlite3
import struct
from contextlib import suppress

from q.core.environment import Environment
from q.storage.database import get_database_path, open_transaction, run_in_batches

_MAX_BATCH_ROWS = 1000
_MAX_BATCH_BYTES = 16 << 20
_FTS_STRUCTURE_ROWID = 10  # FTS5 needs this row to drop a table
# The types of b-tree page that hold row content, from https://www.sqlite.org/fileformat2.html#b_tree_pages. An overflow
# or freelist page starts with a page number or with zeros, so its first byte is below 2 in a file of under 2**25 pages.
_HEADER_BYTES_BY_PAGE_TYPE = {2: 12, 10: 8, 13: 8}
_PAGE_HEADER = struct.Struct(">B2xHH")  # the page type, the cell count and the offset of the first cell


def has_pending_erasure(database: sqlite3.Connection) -> bool:
    return bool(_list_fts_tables(database) or database.execute("SELECT 1 FROM pending_erasures").fetchall())


def finish_erasure(env: Environment) -> None:
    """Erase what remains of removed sessions. The caller must hold the index lock."""
    run_in_batches(env, _drop_fts_tables)
    if not _vacuum_older_file(env):
        scrub_unused_space(env)
    with open_transaction(env, write=True) as database:
        database.execute("DELETE FROM pending_erasures")


def scrub_unused_space(env: Environment) -> None:
    """Overwrite the copies of rows that SQLite leaves in a page when it moves them, despite `secure_delete`.

    VACUUM would do that under one long lock. SQLite never reads the bytes written here, so an interruption is harmless.
    It starts at the end of the file, because auto-vacuum moves pages towards the start between the batches.
    """
    path = get_database_path(env)
    with open_transaction(env) as database:
        (page_count,) = database.execute("PRAGMA page_count").fetchone()
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
    remaining_offsets = range(page_size, page_count * page_size, page_size)[::-1]  # The first page holds the schema.
    batch_size = _MAX_BATCH_BYTES // page_size

    def scrub_batch(_: sqlite3.Connection) -> bool:
        nonlocal remaining_offsets
        for offset in remaining_offsets[:batch_size]:
            page = os.pread(descriptor, page_size, offset)
            start, end = _find_unallocated_range(page)
            if page[start:end] != (zeros := bytes(end - start)):
                os.pwrite(descriptor, zeros, offset + start)
        remaining_offsets = remaining_offsets[batch_size:]
        return bool(remaining_offsets)

    # It is closed outside any transaction, since closing a descriptor releases the process's locks on the file.
    with open(path, "r+b", buffering=0) as file:
        descriptor = file.fileno()
        run_in_batches(env, scrub_batch)
        os.fsync(descriptor)


def _find_unallocated_range(page: bytes) -> tuple[int, int]:
    """Return the offsets between the cell pointers and the cells of a page with row content, or else (0, 0)."""
    # A pointer-map page can start with 2 as well, but then has zeros where a b-tree page has its cell count.
    page_type, cell_count, content_offset = _PAGE_HEADER.unpack_from(page) if page else (0, 0, 0)
    if page_type not in _HEADER_BYTES_BY_PAGE_TYPE or (page_type, cell_count) == (2, 0):
        return 0, 0
    start, end = _HEADER_BYTES_BY_PAGE_TYPE[page_type] + 2 * cell_count, content_offset or 65536
    return (start, end) if start <= end <= len(page) else (0, 0)


def _vacuum_older_file(env: Environment) -> bool:
    """Rewrite a file from before version 3, which enables auto-vacuum, if that is quick or necessary.

    Return whether it was rewritten.
    """
    with open_transaction(env) as database:
        journal_mode, has_auto_vacuum, used_bytes = database.execute(
            "SELECT journal_mode, auto_vacuum, (page_count - freelist_count) * page_size FROM pragma_journal_mode,"
            " pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        # Version 1 used a write-ahead log, which stays while another process has the file open and cannot be scrubbed.
        if journal_mode != "wal" and (has_auto_vacuum or used_bytes > _MAX_BATCH_BYTES):
            return False
        database.executescript(
            "PRAGMA auto_vacuum = FULL; PRAGMA temp_store = MEMORY; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
        )
        return True


def _list_fts_tables(database: sqlite3.Connection) -> list[str]:
    """Return version 2's full-text index, and the copies of it that an interrupted removal left."""
    query = "SELECT name FROM sqlite_master WHERE name IN ('words', 'next_words', 'previous_words')"
    return [name for (name,) in database.execute(query)]


def _drop_fts_tables(database: sqlite3.Connection) -> bool:
    """Delete one batch of version 2's full-text indexes, which retain deleted words. Return True if more remains."""
    for name in _list_fts_tables(database):
        # A build of SQLite in defensive mode refuses these deletes, and then the drop does all the work.
        with suppress(sqlite3.OperationalError):
            for table in (f"{name}_content", f"{name}_data"):
                selection = f"SELECT id FROM {table} WHERE id > {_FTS_STRUCTURE_ROWID} LIMIT {_MAX_BATCH_ROWS}"
                if database.execute(f"DELETE FROM {table} WHERE id IN ({selection})").rowcount == _MAX_BATCH_ROWS:
                    return True
        database.execute(f"DROP TABLE {name}")
        # The erasure stays pending if the process is killed before it has scrubbed the file.
        database.execute("INSERT INTO pending_erasures DEFAULT VALUES")
    return False
