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
