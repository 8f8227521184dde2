// Package store is the handle on Saltgate's database: one SQLite file, or a PostgreSQL database
// that several gateways share. The packages below it keep one kind of record each, and store
// nothing secret unless it is sealed. Package commit joins several of them in one transaction.
// Their tests are here, and run on both databases.
//
// Both databases work alike: writes take turns, so positions grow in the order of the commits,
// and a read sees one moment and holds up no write. Statements are written once, in the SQL
// that dialect.go describes.
package store

import (
	"context"
	"database/sql"
	"errors"
)

// readers is the number of reads that run at once.
const readers = 8

// DB is an open database. It is safe for concurrent use.
type DB struct {
	writer, reader pool
	direct         *sql.DB         // see [DB.SQL]
	watch          *watch          // nil for SQLite
	fence          func(*Tx) error // nil unless it comes from [DB.WithFence]
	restored       string          // see [DB.Restored]
}

func (db *DB) isPostgres() bool { return db.watch != nil }

// A pool is a set of connections, all for writing or all for reading.
type pool interface {
	// transact commits what work did, unless it fails.
	transact(ctx context.Context, work func(*Tx) error) error
	Close() error
}

// Close closes the database.
func (db *DB) Close() error {
	return errors.Join(db.reader.Close(), db.writer.Close(), db.direct.Close())
}

// SQL gives plain access, in the database's own dialect, for the tables that the store has
// no methods for. On PostgreSQL it has connections of its own and does not wait for the
// store's writes; bound each use with its context, and pass errors through [Classify].
func (db *DB) SQL() *sql.DB { return db.direct }

// WithFence returns a handle on the same database whose write transactions call fence first, once
// they have their turn. Its error ends the transaction. Close only the original handle.
func (db *DB) WithFence(fence func(*Tx) error) *DB {
	fenced := *db
	fenced.fence = fence
	return &fenced
}

// Read runs a transaction that sees one moment, and holds up no write.
func (db *DB) Read(ctx context.Context, read func(*Tx) error) error {
	return db.reader.transact(ctx, read)
}

// Write runs a transaction, and commits it unless write fails. It is on disk when Write returns.
func (db *DB) Write(ctx context.Context, write func(*Tx) error) error {
	return db.writer.transact(ctx, func(t *Tx) error {
		if db.fence != nil {
			if err := db.fence(t); err != nil {
				return err
			}
		}
		return write(t)
	})
}

// Exec is [DB.Write] for one statement.
func (db *DB) Exec(ctx context.Context, text string, args ...any) error {
	return db.Write(ctx, func(t *Tx) error { return t.Queue(text, args...) })
}

// DeleteInSteps repeats a statement that deletes at most step rows, until it deletes fewer. Each
// time is a transaction of its own, so that other writes get their turn.
func (db *DB) DeleteInSteps(ctx context.Context, step int, text string, args ...any) error {
	for {
		var deleted int
		err := db.Write(ctx, func(t *Tx) (err error) {
			deleted, err = t.Exec(text, args...)
			return err
		})
		if err != nil || deleted < step {
			return err
		}
	}
}
