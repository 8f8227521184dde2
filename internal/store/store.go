// Package store keeps Saltgate's records in one SQLite file. It implements the
// interfaces of the packages that use it, and holds nothing secret unless it is sealed.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"saltgate/jobs"
)

const readers = 8

// DB is an open database. It is safe for concurrent use.
type DB struct {
	// Writes take turns on one connection, which spares SQLite's busy retries. In WAL
	// mode readers neither wait for them nor hold them up.
	writer, reader *pool
	kinds          kindCache
}

// Open opens the database at path, creating or migrating it as needed. A database
// that a newer Saltgate wrote is refused and left as it is.
func Open(ctx context.Context, path string) (*DB, error) {
	db, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all. Its side files take this one's mode.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	if err := checkFormat(ctx, path); err != nil {
		return nil, err
	}
	// synchronous=FULL makes a commit outlast a power cut, not only a crash. The cache of
	// 16 MiB holds the pages that one commit changes, which would otherwise be written twice.
	writer, err := newPool(path, 1, "_txlock=immediate&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=journal_size_limit(67108864)&_pragma=cache_size(-16384)")
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, writer.DB, migrations()); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader, err := newPool(path, readers, "_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return &DB{writer: writer, reader: reader}, nil
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.reader.Close(), db.writer.Close()) }

// pool is a set of connections with the statements that have been prepared on it.
type pool struct {
	*sql.DB
	statements sync.Map // by text
}

func newPool(path string, size int, options string) (*pool, error) {
	name := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(5000)&" + options}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{DB: db}, nil
}

// transaction is one transaction. Each statement is compiled once for each connection.
type transaction struct {
	ctx      context.Context
	tx       *sql.Tx
	pool     *pool
	prepared map[string]*sql.Stmt
	unknown  []string // texts that the pool has yet to prepare
}

// transact commits what work did, unless it fails.
func (p *pool) transact(ctx context.Context, work func(*transaction) error) error {
	tx, err := p.BeginTx(ctx, nil)
	if err != nil {
		return unwritable(err)
	}
	// The end of ctx ends the transaction. The driver would start a goroutine for each statement that watched it too.
	t := &transaction{ctx: context.WithoutCancel(ctx), tx: tx, pool: p, prepared: map[string]*sql.Stmt{}}
	if err = work(t); err != nil {
		_ = tx.Rollback() // the first error says more
	} else {
		err = tx.Commit()
	}
	if errors.Is(err, sql.ErrTxDone) {
		err = cmp.Or(ctx.Err(), err)
	}
	// Preparing on the pool needs a free connection, so it waits until ours is one.
	for _, text := range t.unknown {
		if statement, err := p.PrepareContext(ctx, text); err == nil {
			if _, lost := p.statements.LoadOrStore(text, statement); lost {
				_ = statement.Close()
			}
		}
	}
	return unwritable(err)
}

// unwritable marks the errors of a disk that is full, failing or read-only.
func unwritable(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
			return fmt.Errorf("%w: %w", jobs.ErrStorage, err)
		}
	}
	return err
}

func (t *transaction) statement(text string) (statement *sql.Stmt, err error) {
	if statement = t.prepared[text]; statement != nil {
		return statement, nil
	}
	if known, ok := t.pool.statements.Load(text); ok {
		statement = t.tx.StmtContext(t.ctx, known.(*sql.Stmt))
	} else if statement, err = t.tx.PrepareContext(t.ctx, text); err != nil {
		return nil, err
	} else {
		t.unknown = append(t.unknown, text)
	}
	t.prepared[text] = statement
	return statement, nil
}

func (t *transaction) run(text string, args []any) (sql.Result, error) {
	statement, err := t.statement(text)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(t.ctx, args...)
}

// exec returns the number of rows that the statement changed.
func (t *transaction) exec(text string, args ...any) (int, error) {
	result, err := t.run(text, args)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// insert returns the rowid of the new row.
func (t *transaction) insert(text string, args ...any) (int64, error) {
	result, err := t.run(text, args)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// each calls scan for each row.
func (t *transaction) each(text string, args []any, scan func(*sql.Rows) error) error {
	statement, err := t.statement(text)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(t.ctx, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// row scans the first row, if there is one.
func (t *transaction) row(text string, args []any, into ...any) (found bool, err error) {
	err = t.each(text, args, func(rows *sql.Rows) error {
		if found {
			return nil
		}
		found = true
		return rows.Scan(into...)
	})
	return found, err
}

// conditions builds a WHERE clause.
type conditions struct {
	text string
	args []any
}

func (c *conditions) add(when bool, condition string, args ...any) {
	if when {
		c.text, c.args = c.text+" AND "+condition, append(c.args, args...)
	}
}

// orNull stores the empty text as NULL, which partial indexes leave out.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
