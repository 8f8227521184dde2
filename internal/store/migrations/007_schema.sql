-- Format 7, the first that was released. Times are microseconds since 1970. The columns beside
-- a JSON "record" repeat the parts of it that queries select by.

-- Jobs (package jobstore)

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
CREATE INDEX jobs_unsettled ON jobs (ended_at) WHERE unsettled;

-- The true request, sealed. It is written once, so it stays out of the row that changes.
CREATE TABLE requests (
    job    INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    sealed BLOB NOT NULL
) STRICT;

-- "label=NAME", "label=NAME=VALUE", and "jid=JID" for each further publish.
CREATE TABLE marks (
    job  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    mark TEXT NOT NULL,
    PRIMARY KEY (job, mark)
) STRICT, WITHOUT ROWID;

CREATE INDEX marks_by_mark ON marks (mark, job);

-- Minions return in any order, so what a return changes in place must be narrow, and the
-- rest is appended. A part's record is its own, or else that beside its result, or else
-- holds nothing more than the columns.
CREATE TABLE parts (
    job     INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion  TEXT NOT NULL,
    status  TEXT NOT NULL,
    rank    INTEGER NOT NULL,
    cause   TEXT,
    changed INTEGER NOT NULL,
    extra   INTEGER NOT NULL,
    result  INTEGER,
    record  TEXT,
    PRIMARY KEY (job, minion)
) STRICT, WITHOUT ROWID;

CREATE INDEX parts_by_rank ON parts (job, rank, minion) WHERE rank < 5;
CREATE INDEX parts_by_minion ON parts (minion, job);

CREATE TABLE results (
    id     INTEGER PRIMARY KEY,
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    record TEXT NOT NULL,
    result BLOB NOT NULL
) STRICT;

CREATE INDEX results_by_job ON results (job);

CREATE TABLE outputs (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    output BLOB NOT NULL,
    UNIQUE (job, minion)
) STRICT;

-- A history has few combinations of the fields that lists filter by. Each is a kind,
-- so any filter on those fields is a set of kinds. Ids are never used again.
CREATE TABLE kinds (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    owner    TEXT NOT NULL,
    user     TEXT NOT NULL,
    origin   TEXT NOT NULL,
    client   TEXT NOT NULL,
    function TEXT NOT NULL,
    status   TEXT NOT NULL,
    phase    TEXT NOT NULL,
    causes   TEXT NOT NULL, -- codes in order, with commas between
    doubtful INTEGER NOT NULL,
    UNIQUE (function, user, owner, origin, client, status, phase, causes, doubtful)
) STRICT;

-- A narrow row for each job, so that a search reads no record that it will not return.
CREATE TABLE listing (
    job        INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    kind       INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE INDEX listing_by_kind ON listing (kind);

-- Bounds on created_at for each 1,024 positions. Positions follow time only roughly.
CREATE TABLE spans (
    span     INTEGER PRIMARY KEY,
    earliest INTEGER NOT NULL,
    latest   INTEGER NOT NULL
) STRICT;

-- When each minion was last seen.
CREATE TABLE sightings (
    minion    TEXT PRIMARY KEY,
    last_seen INTEGER NOT NULL,
    companion TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Reactions (package reactionstore)

CREATE TABLE reactions (
    position   INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    trace      TEXT,
    cause      TEXT,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    ended_at   INTEGER,
    record     TEXT NOT NULL
) STRICT;

CREATE INDEX reactions_by_trace ON reactions (trace) WHERE trace IS NOT NULL;
CREATE INDEX reactions_by_cause ON reactions (cause) WHERE cause IS NOT NULL;
CREATE INDEX reactions_by_status ON reactions (status);
CREATE INDEX reactions_by_end ON reactions (ended_at);

-- Identity (package authstore). A user is "eauth:name".

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    eauth      TEXT NOT NULL,
    name       TEXT NOT NULL,
    sealed     BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE api_keys (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    user         TEXT NOT NULL,
    name         TEXT NOT NULL,
    scope        TEXT NOT NULL, -- JSON
    hash         BLOB NOT NULL,
    created_at   INTEGER NOT NULL,
    expires_at   INTEGER NOT NULL,
    last_used_at INTEGER,
    revoked_at   INTEGER
) STRICT;

CREATE INDEX api_keys_by_user ON api_keys (user);

CREATE TABLE last_logins (
    user   TEXT PRIMARY KEY,
    sealed BLOB NOT NULL -- the time and the groups
) STRICT;

-- The audit trail (package auditstore)

-- AUTOINCREMENT, so that an id is never used again once the trail has been pruned.
CREATE TABLE audit (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    time       INTEGER NOT NULL,
    action     TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    user       TEXT NOT NULL,
    credential TEXT NOT NULL,
    address    TEXT NOT NULL,
    request    TEXT NOT NULL,
    subject    TEXT NOT NULL,
    code       TEXT NOT NULL,
    detail     TEXT NOT NULL
) STRICT;

CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX audit_by_user ON audit (user);
CREATE INDEX audit_by_action ON audit (action);
CREATE INDEX audit_by_subject ON audit (subject);
CREATE INDEX audit_refusals ON audit (credential = '') WHERE outcome != 'ok';

-- Chat (package chatstore)

-- The requests that have been taken, so that none counts twice.
CREATE TABLE chat_requests (
    id         TEXT PRIMARY KEY, -- a digest
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX chat_requests_by_expiry ON chat_requests (expires_at);

-- The jobs whose end is yet to be told in chat.
CREATE TABLE chat_follows (
    job    TEXT PRIMARY KEY,
    sealed BLOB NOT NULL -- where to answer, with the reply URL
) STRICT;

-- Webhooks (package webhookstore)

CREATE TABLE deliveries (
    position    INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT NOT NULL UNIQUE,
    destination TEXT NOT NULL,
    type        TEXT NOT NULL,
    job         TEXT,
    created_at  INTEGER NOT NULL,
    status      TEXT NOT NULL,
    queued_at   INTEGER NOT NULL,
    due_at      INTEGER, -- NULL unless it is pending
    retries     INTEGER NOT NULL,
    tried       INTEGER NOT NULL,
    attempts    TEXT NOT NULL, -- JSON
    payload     BLOB NOT NULL
) STRICT;

CREATE INDEX deliveries_due ON deliveries (destination, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_destination ON deliveries (destination);
CREATE INDEX deliveries_by_job ON deliveries (job) WHERE job IS NOT NULL;
CREATE INDEX deliveries_by_queueing ON deliveries (queued_at);

CREATE TABLE destinations (
    name   TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

-- The inbound requests that have been taken, so that none fires twice.
CREATE TABLE hook_receipts (
    id          TEXT PRIMARY KEY,
    received_at INTEGER NOT NULL,
    record      TEXT NOT NULL
) STRICT;

CREATE INDEX hook_receipts_by_time ON hook_receipts (received_at);
