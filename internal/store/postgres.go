package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	connectTimeout = 5 * time.Second
	// answerTimeout is how long a transaction may go without progress.
	answerTimeout = 10 * time.Second
	// directConnections is the size of the pool behind [DB.SQL].
	directConnections = 4
	// frozenAfter is how long a gateway may stand still in a write.
	frozenAfter = "7s"
)

const (
	// keepaliveSettings have the server notice a gateway that is cut off.
	keepaliveSettings = `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;`
	// commonSettings hold the planner to walking indexes: a plan that was made for a small table must
	// not read it whole once it has grown.
	commonSettings = keepaliveSettings + `
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off; SET jit = off;`
	// adminSettings free the locks of a gateway that has died or frozen in a migration.
	adminSettings = keepaliveSettings + `SET idle_in_transaction_session_timeout = '` + frozenAfter + `'`
	// writeSettings end the turn of a gateway that has frozen, before the others give up waiting.
	writeSettings = commonSettings + `SET idle_in_transaction_session_timeout = '` + frozenAfter + `'`
	// readSettings plan for the arguments at hand, since a filter may match most of the history or none.
	readSettings = commonSettings + `SET idle_in_transaction_session_timeout = '1min'; SET plan_cache_mode = force_custom_plan`
)

// OpenPostgres opens the database at a postgres:// URL, creating or migrating its tables as
// needed, in the first schema of the search path. Any number of processes may do so at once.
// A database that a newer Saltgate wrote is refused and left as it is. No error holds the password.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	return openPostgres(ctx, url, answerTimeout)
}

func openPostgres(ctx context.Context, url string, timeout time.Duration) (*DB, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	err = adminTransaction(ctx, config, func(tx pgx.Tx) error { return migratePostgres(ctx, tx, postgresMigrations()) })
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", describe(config), err)
	}
	return postgresHandle(url, timeout), nil
}

// postgresHandle makes no connection yet.
func postgresHandle(url string, timeout time.Duration) *DB {
	w := newWatch(url, min(timeout, watchTimeout))
	writer := &postgresPool{
		DB: connections(url, 1, writeSettings), size: 1, timeout: timeout, watch: w, format: len(postgresMigrations()),
	}
	reader := &postgresPool{DB: connections(url, readers, readSettings), size: readers, timeout: timeout, watch: w}
	return &DB{writer: writer, reader: reader, direct: connections(url, directConnections, writeSettings), watch: w}
}

// connections parses the URL for each new connection, which thus gets a certificate or a password that was rotated.
func connections(url string, size int, settings string) *sql.DB {
	readFiles := func(_ context.Context, config *pgx.ConnConfig) error {
		fresh, err := parsePostgresURL(url)
		if err != nil { // The URL was good at the start, so a file is being replaced.
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		*config = *fresh
		return nil
	}
	applySettings := func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		if err != nil {
			_ = conn.Close(ctx)
		}
		return err
	}
	db := stdlib.OpenDB(pgx.ConnConfig{}, stdlib.OptionBeforeConnect(readFiles), stdlib.OptionAfterConnect(applySettings))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// connectOnce makes a connection outside the pools. Of its errors, only those that waiting can fix are [ErrUnavailable].
func connectOnce(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	switch {
	case isBadSetting(err):
		return nil, fmt.Errorf("%w has an option that the server does not take: %w", ErrBadURL, err)
	case isRefusal(err):
		return nil, err
	}
	return conn, Classify(err)
}
