package store

import (
	"context"
	"errors"
	"fmt"
)

const (
	// shrinkStep is how many pages one transaction gives back, so that other writes get their turn.
	shrinkStep = 1000
	// leastWaste is the free space below which a file is left as it is.
	leastWaste = 1 << 20
	// busyTimeout is how long a statement waits for a lock, in milliseconds, and checkpointTimeout is
	// that for a checkpoint, which holds up writes while it waits for reads.
	busyTimeout       = 5000
	checkpointTimeout = 200
)

// Space is how a SQLite file uses its bytes.
type Space struct {
	Used, Free int64
	// Shrinkable is false for a file that the first release made, until [DB.Rewrite].
	Shrinkable bool
}

// Wasteful reports whether so much is free that new records would not soon fill it.
func (s Space) Wasteful() bool { return s.Free > max(leastWaste, s.Used/4) }

// Space is for SQLite, as are the other methods in this file.
func (db *DB) Space(ctx context.Context) (space Space, err error) {
	const query = `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size, auto_vacuum = 2
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum`
	err = db.direct.QueryRowContext(ctx, query).Scan(&space.Used, &space.Free, &space.Shrinkable)
	return space, markStorageError(err)
}

// Shrink gives the free pages of a shrinkable file back to the disk, in short steps.
func (db *DB) Shrink(ctx context.Context) error {
	for {
		space, err := db.Space(ctx)
		if err != nil || !space.Shrinkable {
			return err
		}
		if space.Free == 0 {
			return db.Checkpoint(ctx)
		}
		if _, err := db.direct.ExecContext(ctx, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", shrinkStep)); err != nil {
			return markStorageError(err)
		}
	}
}

// Rewrite copies the file into itself without its free pages, and makes it shrinkable. Writes wait
// until it is done. It needs room for two more copies of what is used.
func (db *DB) Rewrite(ctx context.Context) error {
	if _, err := db.direct.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM"); err != nil {
		return markStorageError(err)
	}
	return db.Checkpoint(ctx)
}

// Checkpoint moves the write-ahead log into the file, and empties it. SQLite's own checkpoints never
// wait for reads, so under reads that overlap, the log would grow without end. This one waits a
// moment. Behind a longer read, such as a backup, it leaves the rest for the next call.
func (db *DB) Checkpoint(ctx context.Context) error {
	conn, err := db.direct.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx) // The timeout must be put back.
	_, err = conn.ExecContext(ctx, fmt.Sprintf("PRAGMA busy_timeout = %d; PRAGMA wal_checkpoint(TRUNCATE)", checkpointTimeout))
	_, resetErr := conn.ExecContext(ctx, fmt.Sprintf("PRAGMA busy_timeout = %d", busyTimeout))
	return markStorageError(errors.Join(err, resetErr))
}
