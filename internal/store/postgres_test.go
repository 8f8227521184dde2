package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/jobs"
)

// plainPostgres opens a database as another program would.
func plainPostgres(t *testing.T, url string, statements ...string) *sql.DB {
	t.Helper()
	db, err := sql.Open("pgx", url)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		must(t, err)
	}
	return db
}

func holdsPassword(err error) bool {
	return strings.Contains(fmt.Sprintf("%+v", err), services.PostgresPassword)
}

const listPostgresTables = `SELECT coalesce(string_agg(tablename, ' ' ORDER BY tablename), '') FROM pg_tables WHERE schemaname = 'public'`

func TestBothSchemasHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	sqlite := scalar(t, openAt(t, tempPath(t)).SQL(), `SELECT group_concat(
		format('%s.%s %s%s', t.name, c.name, iif(c.type = 'INTEGER', 'number', 'bytes'), iif(c."notnull" OR c.pk, '', ' or null')),
		',' ORDER BY t.name, c.cid)
		FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'`)
	postgres := scalar(t, openURL(t, services.PostgresDatabase(t)).SQL(), `SELECT string_agg(format('%s.%s %s%s', table_name, column_name,
		CASE data_type WHEN 'bigint' THEN 'number' WHEN 'boolean' THEN 'number' WHEN 'bytea' THEN 'bytes' ELSE data_type END,
		CASE is_nullable WHEN 'YES' THEN ' or null' END), ',' ORDER BY table_name, ordinal_position)
		FROM information_schema.columns
		WHERE table_schema = 'public' AND table_name NOT IN ('saltgate_format', 'cluster', 'masters', 'outbox', 'origin')`)
	if diff := cmp.Diff(strings.Split(sqlite, ","), strings.Split(postgres, ",")); diff != "" {
		t.Errorf("migrations/postgres needs a step (-SQLite +PostgreSQL):\n%s", diff)
	}
}

func TestGatewaysOpenOneNewSchemaAtOnce(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	plain := plainPostgres(t, url, "CREATE TABLE neighbour ()", `CREATE SCHEMA "Own"`)
	var all sync.WaitGroup
	for n := range 5 {
		all.Go(func() {
			db, err := store.OpenPostgres(t.Context(), url+`&search_path=%22Own%22`)
			if err == nil {
				err = errors.Join(tablesOf(db).Commit(t.Context(), jobs.Batch{Changes: []jobs.Change{endedJob(fmt.Sprint(n), 1, "web1")}}), db.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := scalar(t, plain, `SELECT count(*) FROM "Own".jobs`) + " " + scalar(t, plain, listPostgresTables); got != "5 neighbour" {
		t.Errorf("got %q", got)
	}
}

func TestAPostgresDatabaseThatIsNotOursIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	plain := plainPostgres(t, url, "CREATE TABLE jobs ()")
	_, err := store.OpenPostgres(t.Context(), url)
	if err == nil || !strings.Contains(err.Error(), "another program") || scalar(t, plain, listPostgresTables) != "jobs" {
		t.Errorf("with another program's table: %v", err)
	}

	plainPostgres(t, url, "DROP TABLE jobs")
	running := openURL(t, url)
	config, err := store.ParsePostgresURL(url)
	must(t, err)
	upgrade := func(step string) error {
		return store.AdminTransaction(t.Context(), config, func(tx pgx.Tx) error {
			return store.MigratePostgres(t.Context(), tx, append(store.PostgresMigrations(), step))
		})
	}
	before := scalar(t, plain, listPostgresTables)
	if err := upgrade("CREATE TABLE later (); DROP TABLE nosuch;"); err == nil || scalar(t, plain, listPostgresTables) != before {
		t.Errorf("after a step that failed: %v", err)
	}
	must(t, upgrade("CREATE TABLE later ();"))
	_, openErr := store.OpenPostgres(t.Context(), url)
	writeErr := running.SaveLastLogin(t.Context(), "ops", []byte{1})
	state := scalar(t, plain, "SELECT version || ' ' || (SELECT count(*) FROM last_logins) FROM saltgate_format")
	wantState := fmt.Sprint(len(store.PostgresMigrations())+1, 0)
	if !errors.Is(openErr, store.ErrNewer) || !errors.Is(writeErr, store.ErrNewer) || state != wantState {
		t.Errorf("with a newer format, opening gave %v and writing %v, which left %q", openErr, writeErr, state)
	}
}

func TestAnOutageIsNamedAndEnds(t *testing.T) {
	t.Parallel()
	server := services.StartPostgres(t, services.PostgresOptions{})
	url := server.NewDatabase(t)
	db := openURL(t, url)
	hasty := openWithTimeout(t, url, 500*time.Millisecond)
	use := func(db *tables, id string) []error {
		_, _, err := db.Session(t.Context(), "none")
		return []error{err, db.Commit(t.Context(), jobs.Batch{Changes: []jobs.Change{endedJob(id, 1)}})}
	}
	for _, outage := range []struct {
		name  string
		begin func(testing.TB)
		db    *tables
	}{{"stop", server.Stop, db}, {"kill", func(testing.TB) { server.Kill() }, db}, {"hang", server.Pause, hasty}} {
		must(t, errors.Join(use(db, outage.name)...))
		_, _, _ = hasty.Session(t.Context(), "none") // so that it has a connection to hang on
		outage.begin(t)
		_, openErr := store.OpenPostgres(t.Context(), url+"&connect_timeout=1")
		for _, err := range append(use(outage.db, "refused"), openErr) {
			if !errors.Is(err, store.ErrUnavailable) || !errors.Is(err, jobs.ErrStorage) || holdsPassword(err) {
				t.Errorf("during a %s: %v", outage.name, err)
			}
		}
		server.Start(t)
	}
	// A restart that nobody noticed leaves dead connections in the pools.
	must(t, errors.Join(use(db, "before")...))
	server.Stop(t)
	server.Start(t)
	must(t, errors.Join(use(db, "after")...))
	if got := idsOf(listJobs(t, db, jobs.Query{})); got != "after before hang kill stop" {
		t.Errorf("got %q", got)
	}
}

func TestOtherErrorsAreNoOutage(t *testing.T) {
	t.Parallel()
	db := openURL(t, services.PostgresDatabase(t))
	ended, cancel := context.WithDeadline(t.Context(), hour(0))
	defer cancel()
	for _, err := range []error{db.handle.Exec(t.Context(), "DELETE FROM nosuch"), db.DeleteSession(ended, "none")} {
		if err == nil || errors.Is(err, jobs.ErrStorage) {
			t.Errorf("got %v", err)
		}
	}
	must(t, db.DeleteSession(t.Context(), "none"))
}

func TestAFrozenGatewayLosesItsTurn(t *testing.T) {
	t.Parallel()
	url := services.PostgresDatabase(t)
	frozen := openURL(t, url)
	other := openWithTimeout(t, url, time.Minute)
	err := frozen.handle.Write(t.Context(), func(tx *store.Tx) error {
		commitJobs(t, other, endedJob("other", 1)) // which waits until the server ends this transaction
		return tx.Queue(`DELETE FROM jobs`)
	})
	if got := idsOf(listJobs(t, frozen, jobs.Query{})); got != "other" || !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %q after %v", got, err)
	}
}

func TestNoErrorHoldsThePassword(t *testing.T) {
	t.Parallel()
	good, err := url.Parse(services.PostgresDatabase(t))
	must(t, err)
	place := good.Host + good.Path
	for text, says := range map[string]string{
		"postgres://saltgate:hush@" + place:                                         "authentication failed",
		"postgres://saltgate@" + place + "?password=hush":                           "authentication failed",
		strings.Replace(good.String(), good.Path, "/nosuch", 1):                     "does not exist",
		"postgres://saltgate:hush@" + place + "?sslmode=maybe":                      "sslmode is invalid",
		"postgres://saltgate:hush@" + place + "?sslmode=verify-ca&sslrootcert=/nil": "/nil",
		"postgres://saltgate@" + place + "?password=hush&sslmode=maybe":             "must have the form",
		"postgres://saltgate:a@hush@" + place:                                       "must have the form",
		"postgres://127.0.0.1:" + good.Port() + "/hush@" + place:                    "must have the form",
		"postgres://saltgate:hush%zz@" + place:                                      "must have the form",
		"postgres://saltgate:hush":                                                  "must have the form",
		"mysql://saltgate:hush@" + place:                                            "must have the form",
		"":                                                                          "must have the form",
	} {
		_, err := store.ParsePostgresURL(text)
		if err == nil && says != "must have the form" { // A misread URL could name any host.
			_, err = store.OpenPostgres(t.Context(), text)
		}
		said := fmt.Sprintf("%+v", err)
		if !strings.Contains(said, says) || strings.Contains(said, "hush") || holdsPassword(err) || errors.Is(err, store.ErrUnavailable) {
			t.Errorf("%s: got %v, want %q", text, err, says)
		}
	}
}

// countTrips puts a relay before a database. It counts how often the server speaks after the client.
func countTrips(t *testing.T, direct string) (relayed string, trips *atomic.Int32) {
	parsed, err := url.Parse(direct)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	trips = new(atomic.Int32)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", parsed.Host)
			if err != nil {
				return
			}
			var asked atomic.Bool
			relay := func(to, from net.Conn, note writerFunc) {
				_, _ = io.Copy(io.MultiWriter(note, to), from)
				_ = to.Close()
			}
			go relay(server, client, func() { asked.Store(true) })
			go relay(client, server, func() {
				if asked.Swap(false) {
					trips.Add(1)
				}
			})
		}
	}()
	return strings.Replace(direct, parsed.Host, listener.Addr().String(), 1), trips
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestALargeBatchTakesFewRoundTrips(t *testing.T) {
	t.Parallel()
	url, trips := countTrips(t, services.PostgresDatabase(t))
	db := openURL(t, url)
	const size = 300
	batch := jobs.Batch{LastSeen: map[string]jobs.LastSeen{}}
	for n := range size {
		c := endedJob(fmt.Sprint(n), 1, "a", "b", "c", "d")
		for i := range c.Minions {
			c.Minions[i].Result = fmt.Append(nil, n, i)
		}
		batch.Changes, batch.LastSeen[fmt.Sprint(n)] = append(batch.Changes, c), jobs.LastSeen{}
	}
	before := trips.Load()
	must(t, db.Commit(t.Context(), batch))
	if took := trips.Load() - before; took == 0 || took > size/3 {
		t.Errorf("%d jobs took %d round trips", size, took)
	}
	t.Log(trips.Load()-before, "round trips")
	for _, c := range slices.Concat(batch.Changes[:2], batch.Changes[size-2:]) {
		got := readJobs(t, db, func(r jobs.Reader) ([]byte, error) {
			result, _, err := r.Payload(c.Record.Job.ID, "c")
			return result, err
		})
		if !slices.Equal(got, c.Minions[2].Result) {
			t.Errorf("job %s has the result %q", c.Record.Job.ID, got)
		}
	}
}
