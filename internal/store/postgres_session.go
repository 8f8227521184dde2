package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// One round trip carries queued statements up to either bound.
const (
	queueStatements = 2000
	queueBytes      = 4 << 20
)

type postgresPool struct {
	*sql.DB
	size    int
	timeout time.Duration
	watch   *watch
	format  int // that it writes; 0 if it only reads
}

func (p *postgresPool) writes() bool { return p.format != 0 }

func (p *postgresPool) transact(ctx context.Context, work func(*Tx) error) error {
	available := p.watch.current()
	if available.Err() != nil {
		return context.Cause(available)
	}
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(available, cancel)()
	s := &postgresSession{ctx: watched, pool: p, watchdog: time.AfterFunc(p.timeout, cancel)}
	defer s.watchdog.Stop()
	err := s.begin()
	if err == nil {
		err = s.finish(s.run(work))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case available.Err() != nil:
		return context.Cause(available)
	case watched.Err() != nil:
		return fmt.Errorf("%w: no answer in %s", ErrUnavailable, p.timeout)
	}
	return Classify(err)
}

type postgresSession struct {
	ctx      context.Context
	pool     *postgresPool
	watchdog *time.Timer // ends ctx
	conn     *sql.Conn
	tx       *sql.Tx

	queued      pgx.Batch
	queuedBytes int
}

func (s *postgresSession) progress() { s.watchdog.Reset(s.pool.timeout) }

// begin passes over the connections that a restart of the server has left dead in the pool.
func (s *postgresSession) begin() (err error) {
	options := &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	if s.pool.writes() {
		// A write must see those that had their turn while it waited for its own.
		options = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	}
	for range s.pool.size + 1 {
		s.conn, err = s.pool.Conn(s.ctx)
		if err != nil {
			return err
		}
		s.tx, err = s.conn.BeginTx(s.ctx, options)
		if err == nil {
			return nil
		}
		s.discard()
	}
	return err
}

func (s *postgresSession) run(work func(*Tx) error) error {
	t := &Tx{s}
	if s.pool.writes() {
		var format int
		// The writes of all gateways take turns on this row.
		if _, err := t.Row(`SELECT version FROM saltgate_format FOR UPDATE`, nil, &format); err != nil {
			return err
		}
		if err := refuseNewer(format, s.pool.format); err != nil { // Another gateway has been upgraded.
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	if err := work(t); err != nil {
		return err
	}
	return s.Flush()
}

// finish commits, unless err is set, and gives the connection back.
func (s *postgresSession) finish(err error) error {
	s.progress()
	if err == nil {
		err = s.tx.Commit()
	} else {
		_ = s.tx.Rollback() // the first error says more
	}
	// After a failover, the connection may lead to a server that has become a standby.
	if _, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && isOutage(err) {
		s.discard()
	} else {
		_ = s.conn.Close()
	}
	return err
}

func (s *postgresSession) discard() {
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = s.conn.Close()
}

// prepare sends what is queued, and translates the statement that follows it.
func (s *postgresSession) prepare(text string, args []any) (string, []any, error) {
	if err := s.Flush(); err != nil {
		return "", nil, err
	}
	s.progress()
	return forPostgres(text, args)
}

func (s *postgresSession) Exec(text string, args ...any) (int, error) {
	text, args, err := s.prepare(text, args)
	if err != nil {
		return 0, err
	}
	return changed(s.tx.ExecContext(s.ctx, text, args...))
}

func (s *postgresSession) Each(text string, args []any, scan func(*sql.Rows) error) error {
	text, args, err := s.prepare(text, args)
	if err != nil {
		return err
	}
	rows, err := s.tx.QueryContext(s.ctx, text, args...)
	if err != nil {
		return err
	}
	return scanAll(rows, func(rows *sql.Rows) error {
		s.progress()
		return scan(rows)
	})
}

func (s *postgresSession) NativeRow(text string, args []any, into ...any) error {
	if err := s.Flush(); err != nil {
		return err
	}
	s.progress()
	return s.tx.QueryRowContext(s.ctx, text, args...).Scan(into...)
}

func (s *postgresSession) Queue(text string, args ...any) error {
	return s.QueueNumber(nil, text, args...)
}

func (s *postgresSession) QueueNumber(into *int64, text string, args ...any) error {
	text, args, err := forPostgres(text, args)
	if err != nil {
		return err
	}
	if query := s.queued.Queue(text, args...); into != nil {
		query.QueryRow(func(row pgx.Row) error {
			if err := row.Scan(into); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			return nil
		})
	}
	for _, arg := range args {
		bytes, _ := arg.([]byte)
		s.queuedBytes += len(bytes)
	}
	if s.queued.Len() < queueStatements && s.queuedBytes < queueBytes {
		return nil
	}
	return s.Flush()
}

func (s *postgresSession) Flush() error {
	if s.queued.Len() == 0 {
		return nil
	}
	s.progress()
	batch := s.queued
	s.queued, s.queuedBytes = pgx.Batch{}, 0
	return s.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(s.ctx, &batch).Close() })
}
