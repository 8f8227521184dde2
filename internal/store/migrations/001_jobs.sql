-- Times are microseconds since 1970. The columns beside a JSON "record" repeat the
-- parts of it that queries select by.

CREATE TABLE jobs (
    position        INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT NOT NULL UNIQUE,
    jid             TEXT,
    owner           TEXT NOT NULL,
    user            TEXT NOT NULL,
    origin          TEXT NOT NULL,
    client          TEXT NOT NULL,
    function        TEXT NOT NULL,
    status          TEXT NOT NULL,
    parent          TEXT,
    created_at      INTEGER NOT NULL,
    ended_at        INTEGER,
    unsettled       INTEGER NOT NULL,
    idempotency_key TEXT,
    record          TEXT NOT NULL
) STRICT;

CREATE INDEX jobs_by_jid ON jobs (jid) WHERE jid IS NOT NULL;
CREATE INDEX jobs_by_key ON jobs (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_user ON jobs (user);
CREATE INDEX jobs_by_function ON jobs (function);
CREATE INDEX jobs_unsettled ON jobs (ended_at) WHERE unsettled;

-- The true request, sealed. It is written once, so it stays out of the row that changes.
CREATE TABLE requests (
    job    INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    sealed BLOB NOT NULL
) STRICT;

-- "cause=CODE", "label=NAME", "label=NAME=VALUE", and "jid=JID" for each publish of a rollout.
CREATE TABLE marks (
    job  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    mark TEXT NOT NULL,
    PRIMARY KEY (job, mark)
) STRICT, WITHOUT ROWID;

CREATE INDEX marks_by_mark ON marks (mark, job);

CREATE TABLE parts (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    status TEXT NOT NULL,
    rank   INTEGER NOT NULL,
    cause  TEXT,
    record TEXT NOT NULL,
    UNIQUE (job, minion)
) STRICT;

CREATE INDEX parts_by_rank ON parts (job, rank, minion);
CREATE INDEX parts_by_minion ON parts (minion, job);

-- Results and output are large, and most reads of a part need neither.
CREATE TABLE payloads (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    result BLOB,
    output BLOB,
    UNIQUE (job, minion)
) STRICT;

CREATE TABLE sightings (
    minion    TEXT PRIMARY KEY,
    last_seen INTEGER NOT NULL,
    companion TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    eauth      TEXT NOT NULL,
    name       TEXT NOT NULL,
    sealed     BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX sessions_by_expiry ON sessions (expires_at);
