-- Times are microseconds since 1970.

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
