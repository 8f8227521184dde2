package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"saltgate/internal/base/retry"
)

const (
	watchInterval = 250 * time.Millisecond
	// watchTimeout is the silence after which the server counts as hung.
	watchTimeout  = 5 * time.Second
	evictInterval = 2 * time.Second
)

// evictFrozen ends the session of a gateway that has frozen in the middle of sending a write, and
// holds up another's. The server has no timeout for that, since the session is not idle.
const evictFrozen = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND usename = session_user AND application_name = current_setting('application_name')
	AND state = 'active' AND wait_event_type = 'Client' AND query_start < now() - interval '` + frozenAfter + `' AND query NOT ILIKE 'copy%'
	AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock')`

// A watch knows whether a PostgreSQL server answers.
type watch struct {
	url     string
	timeout time.Duration

	mu        sync.Mutex // guards the rest
	available context.Context
	cancel    context.CancelCauseFunc
}

func newWatch(url string, timeout time.Duration) *watch {
	w := &watch{url: url, timeout: timeout}
	w.available, w.cancel = context.WithCancelCause(context.Background())
	return w
}

// Watch looks after a PostgreSQL server until ctx ends, on a connection of its own. While the
// server does not answer, calls fail at once, where each would otherwise wait out its own time.
func (db *DB) Watch(ctx context.Context) { db.watch.run(ctx) }

// Available returns a context that ends when [DB.Watch] finds that PostgreSQL does not answer,
// with [ErrUnavailable] as its cause. Once it answers again, there is a new one.
func (db *DB) Available() context.Context { return db.watch.current() }

func (w *watch) current() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.available
}

// markUnavailable ends the calls in progress, and has later ones fail at once.
func (w *watch) markUnavailable(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel(fmt.Errorf("%w: %w", ErrUnavailable, cause))
}

func (w *watch) markAvailable() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.available.Err() != nil {
		w.available, w.cancel = context.WithCancelCause(context.Background())
	}
}

func (w *watch) run(ctx context.Context) {
	for ctx.Err() == nil {
		w.watchOneConnection(ctx)
		retry.Sleep(ctx, watchInterval)
	}
}

func (w *watch) watchOneConnection(ctx context.Context) {
	config, err := parsePostgresURL(w.url)
	if err != nil { // A file that is being replaced says nothing of the server.
		return
	}
	conn, err := pgconn.ConnectConfig(ctx, &config.Config)
	// A server that only takes no more connections may still serve those that it has.
	_, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		w.pingUntilFailure(ctx, conn)
		_ = conn.Close(ctx) // it has failed
	case !refused && ctx.Err() == nil:
		w.markUnavailable(err)
	}
}

// pingUntilFailure returns when the connection fails. Unless by silence, that says nothing of the other connections.
func (w *watch) pingUntilFailure(ctx context.Context, conn *pgconn.PgConn) {
	lastEviction := time.Now()
	for {
		statement := "-- ping"
		if time.Since(lastEviction) > evictInterval {
			statement, lastEviction = evictFrozen, time.Now()
		}
		began := time.Now()
		wait, cancel := context.WithTimeout(ctx, w.timeout)
		err := conn.Exec(wait, statement).Close()
		cancel()
		if conn.IsClosed() || ctx.Err() != nil {
			weWereFrozen := time.Since(began) >= w.timeout+time.Second
			if errors.Is(err, context.DeadlineExceeded) && !weWereFrozen {
				w.markUnavailable(errors.New("it gives no answer"))
			}
			return
		}
		w.markAvailable() // a refusal is an answer too
		retry.Sleep(ctx, watchInterval)
	}
}
