-- Minions return in any order, so what a return changes in place must be narrow, and the
-- rest is appended. A part's record is its own, or else that beside its result, or else
-- holds nothing more than the columns.
ALTER TABLE parts RENAME TO old_parts;
DROP INDEX parts_by_rank;
DROP INDEX parts_by_minion;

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

CREATE TABLE results (
    id     INTEGER PRIMARY KEY,
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    record TEXT NOT NULL,
    result BLOB NOT NULL
) STRICT;

CREATE TABLE outputs (
    job    INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    output BLOB NOT NULL,
    UNIQUE (job, minion)
) STRICT;

INSERT INTO parts
SELECT job, minion, status, rank, cause, record ->> '$.minion.changed', coalesce(record ->> '$.extra', 0),
    iif(typeof(result) = 'null', NULL, payloads.rowid), iif(typeof(result) = 'null', record, NULL)
FROM old_parts LEFT JOIN payloads USING (job, minion) ORDER BY job, minion;

INSERT INTO results SELECT payloads.rowid, job, record, result FROM payloads CROSS JOIN old_parts USING (job, minion) WHERE result IS NOT NULL;
INSERT INTO outputs SELECT job, minion, output FROM payloads WHERE output IS NOT NULL;

DROP TABLE old_parts;
DROP TABLE payloads;

CREATE INDEX parts_by_rank ON parts (job, rank, minion) WHERE rank < 5;
CREATE INDEX parts_by_minion ON parts (minion, job);
CREATE INDEX results_by_job ON results (job);
