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

-- Bounds on created_at for each 1,024 positions. Positions follow time only roughly.
CREATE TABLE spans (
    span     INTEGER PRIMARY KEY,
    earliest INTEGER NOT NULL,
    latest   INTEGER NOT NULL
) STRICT;

CREATE TABLE described AS SELECT
    position, created_at, owner, user, origin, client, function, status,
    coalesce(record ->> '$.job.phase', '') AS phase,
    coalesce((SELECT group_concat(substr(mark, 7), ',' ORDER BY mark) FROM marks WHERE job = position AND mark GLOB 'cause=*'), '') AS causes,
    record ->> '$.job.counts.unknown' > 0 OR record ->> '$.job.error' IS NOT NULL AS doubtful
FROM jobs;

INSERT INTO kinds (owner, user, origin, client, function, status, phase, causes, doubtful)
SELECT DISTINCT owner, user, origin, client, function, status, phase, causes, doubtful FROM described;

INSERT INTO listing
SELECT position, id, created_at FROM described CROSS JOIN kinds USING (function, user, owner, origin, client, status, phase, causes, doubtful);

INSERT INTO spans SELECT job / 1024, min(created_at), max(created_at) FROM listing GROUP BY 1;

CREATE INDEX listing_by_kind ON listing (kind);

DROP TABLE described;
DROP INDEX jobs_by_status;
DROP INDEX jobs_by_user;
DROP INDEX jobs_by_function;
DELETE FROM marks WHERE mark GLOB 'cause=*';
