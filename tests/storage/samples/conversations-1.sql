-- Written by the release that had version 1.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    saved INTEGER NOT NULL DEFAULT 0,  -- a saved session outlives its shell
    model TEXT NOT NULL DEFAULT '',
    created REAL NOT NULL,
    updated REAL NOT NULL
);
INSERT INTO "conversations" VALUES('20270104-105922-5138844b',1,'gpt-6-luna',1.79906036272955799099e+09,1.79906036273219919205e+09);
INSERT INTO "conversations" VALUES('20270104-105922-c053bb07',1,'claude-haiku-5-5',1.79906036273425483699e+09,1.79906036273527526856e+09);
INSERT INTO "conversations" VALUES('20270104-105922-68cd8fed',0,'gpt-6-luna',1.79906036273641490932e+09,1.79906036273646330837e+09);
CREATE TABLE shells (
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started TEXT NOT NULL,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    PRIMARY KEY (host, pid, started)
);
INSERT INTO "shells" VALUES('laptop',4001,'boot+10.00','20270104-105922-c053bb07');
INSERT INTO "shells" VALUES('laptop',4002,'boot+20.00','20270104-105922-68cd8fed');
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    messages TEXT NOT NULL  -- JSON, in the shape of `q -l`
);
INSERT INTO "turns" VALUES(1,'20270104-105922-5138844b','[{"role": "user", "parts": [{"text": "what is using port 8080", "type": "text/plain"}]}, {"role": "model", "parts": [{"text": "Run `ss -ltnp`.", "type": "text/plain"}]}]');
INSERT INTO "turns" VALUES(2,'20270104-105922-5138844b','[{"role": "user", "parts": [{"text": "why did it fail", "type": "text/plain"}, {"text": "<stdin>\nwrite: No space left on device\n</stdin>", "type": "text/plain"}]}, {"role": "model", "parts": [{"text": "The disk is full.", "type": "text/plain"}]}]');
INSERT INTO "turns" VALUES(3,'20270104-105922-c053bb07','[{"role": "user", "parts": [{"text": "東京の天気は？ Et au café d''été ?", "type": "text/plain"}]}, {"role": "model", "parts": [{"text": "東京は晴れです。\n\n```sh\ncurl wttr.in\n```", "type": "text/plain"}]}]');
INSERT INTO "turns" VALUES(4,'20270104-105922-68cd8fed','[{"role": "user", "parts": [{"text": "a one-shot", "type": "text/plain"}]}, {"role": "model", "parts": [{"text": "Not in a chat.", "type": "text/plain"}]}]');
CREATE INDEX turns_by_conversation ON turns (conversation, id);
COMMIT;
