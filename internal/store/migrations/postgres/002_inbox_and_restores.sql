-- SQLite's format 8, which explains these.

CREATE TABLE hook_inbox (
    id          bytea PRIMARY KEY,
    received_at bigint NOT NULL,
    record      bytea NOT NULL
);

CREATE INDEX hook_inbox_by_time ON hook_inbox (received_at);

CREATE TABLE offboardings (
    id         bytea PRIMARY KEY,
    created_at bigint NOT NULL,
    created_by bytea NOT NULL
);

ALTER TABLE api_keys ADD COLUMN unconfirmed_since bigint;

CREATE TABLE properties (
    name  bytea PRIMARY KEY,
    value bytea NOT NULL
);

-- SQLite has none of the rest.

-- One row, which holds the id of the transaction that wrote it. Replicas, VACUUM and pg_upgrade keep
-- a row's xmin, and loading a dump does not. So where the two differ, the database comes from a dump.
CREATE TABLE origin (
    written_by text NOT NULL
);

INSERT INTO origin VALUES ((txid_current() % 4294967296)::text);
