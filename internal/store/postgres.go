package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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
	// commonSettings have the server notice a gateway that is cut off. They also hold the planner to
	// walking indexes: a plan that was made for a small table must not read it whole once it has grown.
	commonSettings = `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off; SET jit = off;`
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
	w := newWatch(&config.Config, min(timeout, watchTimeout))
	writer := &postgresPool{
		DB: connections(config, 1, writeSettings), size: 1, timeout: timeout, watch: w, format: len(postgresMigrations()),
	}
	reader := &postgresPool{DB: connections(config, readers, readSettings), size: readers, timeout: timeout, watch: w}
	return &DB{writer: writer, reader: reader, direct: connections(config, directConnections, writeSettings), watch: w}, nil
}

func connections(config *pgx.ConnConfig, size int, settings string) *sql.DB {
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, settings)
		if err != nil {
			_ = conn.Close(ctx)
		}
		return err
	}))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

func describe(config *pgx.ConnConfig) string {
	return fmt.Sprintf("the PostgreSQL database %q at %s:%d", config.Database, config.Host, config.Port)
}

var errBadURL = errors.New("the PostgreSQL URL must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with characters such as @ / ? # % and spaces in its parts written as %40 %2F %3F %23 %25 and %20")

func parsePostgresURL(text string) (*pgx.ConnConfig, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	// After a stray character, a piece of the password would pass for the host or the database, which errors name.
	login, place, hasLogin := strings.Cut(rest, "@")
	hasStray := hasLogin && (strings.ContainsAny(login, "/?#") || strings.Contains(place, "@"))
	if hasStray || scheme != "postgres" && scheme != "postgresql" {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		if !hasLogin {
			place = rest
		}
		return nil, explainURL(place)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "saltgate")
	if config.ValidateConnect == nil { // Of several hosts, take the primary.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, nil
}

// explainURL says what is wrong with a URL's options. pgx's errors quote what they are given,
// so it is given no login, no host, and no option that holds a password.
func explainURL(place string) error {
	_, query, _ := strings.Cut(place, "?")
	options, err := url.ParseQuery(query)
	if err != nil || options.Has("password") || options.Has("sslpassword") {
		return errBadURL
	}
	if _, err := pgx.ParseConfig("postgres://HOST?" + query); err != nil {
		return fmt.Errorf("the options of the PostgreSQL URL: %w", err)
	}
	return errBadURL
}
