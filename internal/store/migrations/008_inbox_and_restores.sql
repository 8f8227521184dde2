-- Format 8.

-- The inbound webhooks that have been answered, and wait for the master's bus (package webhookstore).
CREATE TABLE hook_inbox (
    id          TEXT PRIMARY KEY,
    received_at INTEGER NOT NULL,
    record      BLOB NOT NULL
) STRICT;

CREATE INDEX hook_inbox_by_time ON hook_inbox (received_at);

-- The users who have left (package authstore).
CREATE TABLE offboardings (
    id         TEXT PRIMARY KEY, -- the user
    created_at INTEGER NOT NULL,
    created_by TEXT NOT NULL
) STRICT;

-- The time of the restore that brought the key back. NULL if there was none, or an admin has confirmed the key since.
ALTER TABLE api_keys ADD COLUMN unconfirmed_since INTEGER;

-- What the database knows of itself, such as which key it belongs to (package store).
CREATE TABLE properties (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
