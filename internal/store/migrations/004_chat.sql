-- The requests that have been taken, so that none counts twice.
CREATE TABLE chat_requests (
    id         TEXT PRIMARY KEY, -- a digest
    expires_at INTEGER NOT NULL  -- microseconds since the epoch
) STRICT;
CREATE INDEX chat_requests_by_expiry ON chat_requests (expires_at);

-- The jobs whose end is yet to be told in chat.
CREATE TABLE chat_follows (
    job    TEXT PRIMARY KEY,
    sealed BLOB NOT NULL -- where to answer, with the reply URL
) STRICT;
