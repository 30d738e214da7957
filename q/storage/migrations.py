"""The schema of conversations.db. Migration N upgrades version N - 1 to N, so a released migration never changes."""

_VERSION_1_SQL = """
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    saved INTEGER NOT NULL DEFAULT 0,  -- a saved session outlives its shell
    model TEXT NOT NULL DEFAULT '',
    created REAL NOT NULL,
    updated REAL NOT NULL
);
CREATE TABLE shells (
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started TEXT NOT NULL,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    PRIMARY KEY (host, pid, started)
);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    messages TEXT NOT NULL  -- JSON, in the shape of `q -l`
);
CREATE INDEX turns_by_conversation ON turns (conversation, id)
"""

# From version 2 on, messages also hold files, tool calls and their results.
#
# chat_model  the model of a resumed chat; unlike `model`, it always resolves to the same provider
# size        the total character count of its turns
# stale       `opening`, and its row in `words`, whose rowid is `entry`, are out of date
# imports     the files of @invariance/q; a row outlives its session, so an erased one is not imported again
_VERSION_2_SQL = """
ALTER TABLE conversations ADD chat_model TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD turn_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD size INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD stale INTEGER NOT NULL DEFAULT 1;
ALTER TABLE conversations ADD opening TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD entry INTEGER;
UPDATE conversations SET (turn_count, size) =
    (SELECT count(*), total(length(messages)) FROM turns WHERE conversation = conversations.id);
CREATE INDEX unsaved ON conversations (id) WHERE NOT saved;
CREATE INDEX unindexed ON conversations (id) WHERE saved AND stale;
CREATE INDEX by_age ON conversations (updated, entry, id, model, turn_count, opening) WHERE entry IS NOT NULL;
CREATE VIRTUAL TABLE words USING fts5 (text, columnsize = 0);
CREATE TABLE imports (
    name BLOB PRIMARY KEY,
    changed INTEGER NOT NULL,
    session TEXT,
    turn_count INTEGER NOT NULL DEFAULT 0,
    fault TEXT
);
CREATE INDEX imports_by_session ON imports (session);
CREATE INDEX imports_by_change ON imports (changed);
CREATE INDEX faulty ON imports (name) WHERE fault IS NOT NULL
"""

# search_texts      replaces `words`, which is dropped in batches before the sessions are indexed again
# pending_erasures  has a row from the removal of a session until its text is erased from the whole file
_VERSION_3_SQL = """
CREATE TABLE search_texts (entry INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE pending_erasures (id INTEGER PRIMARY KEY);
UPDATE conversations SET stale = 1, entry = NULL WHERE saved
"""

MIGRATIONS = (_VERSION_1_SQL, _VERSION_2_SQL, _VERSION_3_SQL)
VERSION = len(MIGRATIONS)
