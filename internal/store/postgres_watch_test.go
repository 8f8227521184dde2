package store_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"saltgate/internal/base/retry"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// watched opens a database whose calls would wait for long by themselves.
func watched(t *testing.T, url string, timeout time.Duration) *tables {
	db, err := store.OpenPostgresWithTimeout(t.Context(), url, time.Minute)
	must(t, err)
	db.SetWatchTimeout(timeout)
	var watching sync.WaitGroup
	watching.Go(func() { db.Watch(t.Context()) })
	t.Cleanup(func() { watching.Wait(); must(t, db.Close()) })
	return tablesOf(db)
}

func TestCallsDoNotWaitForAServerThatIsFoundToHang(t *testing.T) {
	t.Parallel()
	server := services.StartPostgres(t, services.PostgresOptions{})
	db := watched(t, server.NewDatabase(t)+"&connect_timeout=5", time.Second)
	server.Pause(t)
	for _, when := range []string{"in flight", "made later"} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
		err := db.Commit(ctx, jobs.Batch{Changes: []jobs.Change{endedJob("refused", 1)}})
		cancel()
		if !errors.Is(err, store.ErrUnavailable) || db.handle.Available().Err() == nil || holdsPassword(err) {
			t.Fatalf("a call %s gave %v", when, err)
		}
	}
	server.Start(t)
	for db.handle.Available().Err() != nil {
		retry.Sleep(t.Context(), store.WatchInterval)
	}
	commitJobs(t, db, endedJob("after", 1))
}

func TestAGatewayThatFreezesAsItSendsAWriteLosesItsTurn(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	other := watched(t, url, time.Minute)
	frozen, err := pgconn.Connect(t.Context(), url+"&application_name=saltgate")
	must(t, err)
	defer frozen.Close(t.Context())
	must(t, frozen.Exec(t.Context(), store.WriteSettings).Close())
	must(t, frozen.Exec(t.Context(), `BEGIN; SELECT FROM saltgate_format FOR UPDATE`).Close())
	unfinished := frozen.StartPipeline(t.Context())
	unfinished.SendQueryParams(`SELECT 1`, nil, nil, nil, nil)
	must(t, unfinished.Flush())
	commitJobs(t, other, endedJob("other", 1))
}
