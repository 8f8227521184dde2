package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	watchEvery = 250 * time.Millisecond
	// watchPatience is the silence after which the server counts as hung.
	watchPatience = 5 * time.Second
	evictEvery    = 2 * time.Second
)

// evictFrozen ends the session of a gateway that has frozen in the middle of sending a write, and
// holds up another's. The server has no timeout for that, since the session is not idle.
const evictFrozen = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE datname = current_database() AND usename = session_user AND application_name = current_setting('application_name')
	AND state = 'active' AND wait_event_type = 'Client' AND query_start < now() - interval '` + frozenAfter + `' AND query NOT ILIKE 'copy%'
	AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock')`

// A watch knows whether a PostgreSQL server answers.
type watch struct {
	config   *pgconn.Config
	patience time.Duration

	mu        sync.Mutex // guards the rest
	answering context.Context
	lose      context.CancelCauseFunc
}

func newWatch(config *pgconn.Config, patience time.Duration) *watch {
	w := &watch{config: config, patience: patience}
	w.answering, w.lose = context.WithCancelCause(context.Background())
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
	return w.answering
}

func (w *watch) note(silence error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if silence != nil {
		w.lose(fmt.Errorf("%w: %w", ErrUnavailable, silence))
	} else if w.answering.Err() != nil {
		w.answering, w.lose = context.WithCancelCause(context.Background())
	}
}

func (w *watch) run(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, watchEvery) {
		conn, err := pgconn.ConnectConfig(ctx, w.config)
		if err == nil {
			err = w.listen(ctx, conn)
			_ = conn.Close(ctx) // it has failed
		} else if _, refused := errors.AsType[*pgconn.PgError](err); !refused && ctx.Err() == nil {
			w.note(err) // a server that only takes no more connections may still serve those that it has
		}
		if errors.Is(err, errSilent) {
			w.note(err)
		}
	}
}

var errSilent = errors.New("it gives no answer")

// listen returns when the connection fails. Unless by silence, that says nothing of the others.
func (w *watch) listen(ctx context.Context, conn *pgconn.PgConn) error {
	for evicted := time.Now(); ; pause(ctx, watchEvery) {
		statement := "-- ping"
		if time.Since(evicted) > evictEvery {
			statement, evicted = evictFrozen, time.Now()
		}
		began := time.Now()
		wait, cancel := context.WithTimeout(ctx, w.patience)
		err := conn.Exec(wait, statement).Close()
		cancel()
		switch {
		case !conn.IsClosed() && ctx.Err() == nil: // a refusal is an answer too
			w.note(nil)
		case errors.Is(err, context.DeadlineExceeded) && time.Since(began) < w.patience+time.Second: // or it was this process that stood still
			return errSilent
		default:
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
