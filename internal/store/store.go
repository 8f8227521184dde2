// Package store keeps Saltgate's records in one SQLite file, or in a PostgreSQL database
// that several gateways share. It implements the interfaces of the packages that use it,
// and holds nothing secret unless it is sealed.
//
// Both work alike: writes take turns, so positions grow in the order of the commits, and a
// read sees one moment and holds up no write. Statements are written once, in the SQL that
// dialect.go describes.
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
	direct         *sql.DB
	watch          *watch // nil for SQLite
}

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

// A Rider does work of its own in a transaction of the store's.
type Rider = func(ctx context.Context, tx *sql.Tx) error

type riderKey struct{}

// WithRider returns a context that makes each write transaction run rider first, once it has
// its turn. The rider's error aborts the transaction, and the caller gets it.
func WithRider(ctx context.Context, rider Rider) context.Context {
	return context.WithValue(ctx, riderKey{}, rider)
}

func riderOf(ctx context.Context) Rider {
	rider, _ := ctx.Value(riderKey{}).(Rider)
	return rider
}

// HasRider reports whether [WithRider] made the context.
func HasRider(ctx context.Context) bool { return riderOf(ctx) != nil }

// Read runs a transaction that sees one moment, and holds up no write.
func (db *DB) Read(ctx context.Context, read func(*Tx) error) error {
	return db.reader.transact(ctx, read)
}

// Write runs a transaction, and commits it unless write fails. It is on disk when Write returns.
func (db *DB) Write(ctx context.Context, write func(*Tx) error) error {
	return db.writer.transact(ctx, write)
}

// Exec is [DB.Write] for one statement.
func (db *DB) Exec(ctx context.Context, text string, args ...any) error {
	return db.Write(ctx, func(t *Tx) error { return t.Queue(text, args...) })
}
