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

// Open opens the SQLite database at path, creating or migrating it as needed. A database
// that a newer Saltgate wrote is refused and left as it is. A backup gets [DB.MarkRestored].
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
	// Writes take turns on one connection, which spares SQLite's busy retries. In WAL mode
	// readers neither wait for them nor hold them up.
	// synchronous=FULL makes a commit outlast a power cut, not only a crash. The cache of
	// 16 MiB holds the pages that one commit changes, which would otherwise be written twice.
	const writerOptions = "_txlock=immediate&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_pragma=journal_size_limit(67108864)&_pragma=cache_size(-16384)"
	writer, err := newPool(path, 1, writerOptions)
	if err != nil {
		return nil, err
	}
	reader, err := newPool(path, readers, "_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	db := &DB{writer: writer, reader: reader, direct: writer.DB}
	if err := db.prepareFile(ctx, writer); err != nil {
		return nil, errors.Join(markStorageError(err), db.Close())
	}
	return db, nil
}

// prepareFile makes the tables those of this version, and gives the file a write-ahead log.
func (db *DB) prepareFile(ctx context.Context, writer *sqlitePool) error {
	state, err := writer.readState(ctx)
	if err != nil {
		return err
	}
	if state.Format == 0 { // auto_vacuum can be chosen only before the first write.
		if _, err := writer.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	err = migrate(ctx, writer.DB, migrations())
	if err != nil || !state.IsBackup {
		return err
	}
	db.restored, err = db.MarkRestored(ctx)
	if err != nil {
		return err
	}
	// This comes last, since the file then no longer shows that it is a backup.
	_, err = writer.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	return err
}

// sqlitePool is a set of connections with the statements that have been prepared on it.
type sqlitePool struct {
	*sql.DB
	statements sync.Map // by text
}

func newPool(path string, size int, options string) (*sqlitePool, error) {
	name := url.URL{Scheme: "file", Path: path, RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&%s", busyTimeout, options)}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &sqlitePool{DB: db}, nil
}

// sqliteSession is one transaction. Each statement is compiled once for each connection.
type sqliteSession struct {
	ctx        context.Context
	tx         *sql.Tx
	pool       *sqlitePool
	prepared   map[string]*sql.Stmt
	unprepared []string // texts that the pool has yet to prepare
}

func (p *sqlitePool) transact(ctx context.Context, work func(*Tx) error) error {
	tx, err := p.BeginTx(ctx, nil)
	if err != nil {
		return markStorageError(err)
	}
	// The end of ctx ends the transaction. The driver would start a goroutine for each statement that watched it too.
	s := &sqliteSession{ctx: context.WithoutCancel(ctx), tx: tx, pool: p, prepared: map[string]*sql.Stmt{}}
	err = work(&Tx{s})
	if err != nil {
		_ = tx.Rollback() // the first error says more
	} else {
		err = tx.Commit()
	}
	if errors.Is(err, sql.ErrTxDone) {
		err = cmp.Or(ctx.Err(), err)
	}
	// Preparing on the pool needs a free connection, so it waits until ours is one.
	for _, text := range s.unprepared {
		if statement, err := p.PrepareContext(ctx, forSQLite(text)); err == nil {
			if _, lost := p.statements.LoadOrStore(text, statement); lost {
				_ = statement.Close()
			}
		}
	}
	return markStorageError(err)
}

// markStorageError marks the errors of a disk that is full, failing or read-only, and of a damaged file.
func markStorageError(err error) error {
	if errors.Is(err, jobs.ErrStorage) || errors.Is(err, ErrDamaged) {
		return err
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
			return fmt.Errorf("%w: %w", jobs.ErrStorage, err)
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return err
}

func (s *sqliteSession) statement(text string) (*sql.Stmt, error) {
	if statement := s.prepared[text]; statement != nil {
		return statement, nil
	}
	if known, ok := s.pool.statements.Load(text); ok {
		s.prepared[text] = s.tx.StmtContext(s.ctx, known.(*sql.Stmt))
		return s.prepared[text], nil
	}
	statement, err := s.tx.PrepareContext(s.ctx, forSQLite(text))
	if err != nil {
		return nil, err
	}
	s.prepared[text] = statement
	s.unprepared = append(s.unprepared, text)
	return statement, nil
}

func (s *sqliteSession) run(text string, args []any) (sql.Result, error) {
	statement, err := s.statement(text)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(s.ctx, args...)
}

func (s *sqliteSession) Exec(text string, args ...any) (int, error) {
	return changed(s.run(text, args))
}

func (s *sqliteSession) Each(text string, args []any, scan func(*sql.Rows) error) error {
	statement, err := s.statement(text)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(s.ctx, args...)
	if err != nil {
		return err
	}
	return scanAll(rows, scan)
}

func (s *sqliteSession) NativeRow(text string, args []any, into ...any) error {
	return s.tx.QueryRowContext(s.ctx, text, args...).Scan(into...)
}

// There is no round trip to save, so what is queued runs at once.
func (s *sqliteSession) Queue(text string, args ...any) error {
	_, err := s.run(text, args)
	return err
}

func (s *sqliteSession) QueueNumber(into *int64, text string, args ...any) error {
	return s.Each(text, args, func(rows *sql.Rows) error { return rows.Scan(into) })
}

func (s *sqliteSession) Flush() error { return nil }
