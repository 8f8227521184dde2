package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var long = flag.Bool("long", false, "also run the tests that begin with TestLong, which wait out many timeouts")

// startLong starts two gateways for the master east alone.
func startLong(t *testing.T, replicas int) *world {
	if !*long {
		t.Skip("needs -long")
	}
	w := &world{east: harness.NamedMaster{Name: "east", Master: harness.StartLab(t, lab.Options{Minions: eastMinions})}}
	w.Cluster = harness.StartCluster(t, harness.ClusterOptions{
		Masters: []harness.NamedMaster{w.east}, Gateways: 2, Replicas: replicas, Config: w.receiver.start(t),
	})
	w.session = w.Leader(t).Login(t, harness.Admin)
	return w
}

// A part that is frozen keeps its connections, so the others learn of it only by its silence,
// and it wakes to what they sent meanwhile.
func TestLongFrozenParts(t *testing.T) {
	w := startLong(t, 1)
	for _, stage := range []struct {
		name string
		run  func(*testing.T, *world)
	}{
		{"PostgreSQL", func(t *testing.T, w *world) { testFrozen(t, w, w.Postgres) }},
		{"PostgreSQL in a commit", testPostgresFrozenInCommit},
		{"NATS", func(t *testing.T, w *world) { testFrozen(t, w, w.NATS) }},
		{"the connector", func(t *testing.T, w *world) { testFrozen(t, w, pausable{w.Connectors["east"]}) }},
		{"the leader in a commit", testLeaderFrozenInCommit},
		{"each job's webhook was sent once", testWebhooks},
	} {
		t.Run(stage.name, func(t *testing.T) { w.AwaitHealthy(t); stage.run(t, w) })
	}
}

type freezable interface {
	Pause(testing.TB)
	Start(testing.TB)
}

type pausable struct{ *harness.Process }

func (p pausable) Pause(testing.TB) { p.Freeze() }
func (p pausable) Start(testing.TB) { p.Thaw() }

// post makes a request in the background. The function that it returns waits for the reply.
func post(t *testing.T, c *harness.Client, path, body string) func() harness.Reply {
	replies := make(chan harness.Reply, 1)
	go func() {
		defer close(replies)
		began := time.Now()
		reply := c.Post(path, body)
		t.Logf("%s got %d after %.1f s: %.120s", path, reply.Status, time.Since(began).Seconds(), reply.Body)
		replies <- reply
	}()
	return func() harness.Reply {
		reply, ok := <-replies
		if !ok {
			t.FailNow()
		}
		return reply
	}
}

func testFrozen(t *testing.T, w *world, part freezable) {
	c, rolled, brief, unsure := w.admin(t), harness.NewJournal(t), harness.NewJournal(t), harness.NewJournal(t)
	stream := c.Stream("/v1/events")
	rollout := c.Submit(rolled.Job(eastMinions, bothMinion, `,"rollout":{"batch":1}`))
	overdue := c.Started(c.Submit(brief.Job(eastMinions, "*", `,"timeout":12`)))
	rolled.AwaitStart(t, bothMinion)
	part.Pause(t)
	defer part.Start(t)
	rolled.Release(t)
	brief.Release(t)
	submitAll := func() (replies []func() harness.Reply) {
		for _, g := range w.Gateways {
			replies = append(replies, post(t, c.Through(g), "/v1/jobs?wait=true", unsure.Job(eastMinions, "none", "")))
		}
		return replies
	}
	var others []func() harness.Reply
	for _, g := range w.Gateways {
		login := fmt.Sprintf(`{"username":%q,"password":%q,"eauth":"file"}`, harness.Admin.Name, harness.Admin.Password)
		others = append(others, post(t, g.Anonymous(t), "/v1/login", login))
	}
	// These come before anyone can know. All are answered while the part is still frozen.
	for _, await := range submitAll() {
		reply := await()
		unconfirmed := strings.Contains(reply.Body, string(diagnose.SubmitUnconfirmed))
		if !unconfirmed && reply.Status != http.StatusGatewayTimeout {
			reply.Want(http.StatusServiceUnavailable)
		}
	}
	for _, g := range w.Gateways {
		g.AwaitReady(t, false)
	}
	for _, await := range append(others, submitAll()...) {
		await().Want(http.StatusServiceUnavailable)
	}
	time.Sleep(time.Until(overdue.Deadline.Add(2 * diagnose.DeadlineGrace)))
	part.Start(t)

	read := stream.Until(endOf(rollout.ID))
	w.AwaitHealthy(t)
	rollout = c.Job(rollout.ID)
	_, isConnector := part.(pausable) // whose silence looks like its death
	if gaps := slices.DeleteFunc(slices.Clone(read), func(e events.Event) bool { return e.Type != events.TypeGap }); isConnector {
		if len(gaps) != 1 {
			t.Errorf("got the gaps %s", harness.Show(gaps))
		}
	} else if rollout.Status == diagnose.Succeeded {
		wantCompleteStream(t, c.Through(w.Leader(t)), read, rollout)
	}
	harness.WantSuccess(t, rollout, "")
	c.Until(overdue.ID, func(j jobs.Job) bool { return j.Status == diagnose.Succeeded })
	harness.WantSuccess(t, c.Run(eastPing), "true") // after which anything that was on its way has run
	rolled.WantOnce(t, eastMinions...)
	brief.WantOnce(t, eastMinions...)
	unsure.WantOnce(t)
}

// holdCommits makes the commit of each new job wait inside the server. await returns when one does.
func holdCommits(t *testing.T, w *world) (await, release func()) {
	conn, err := pgx.Connect(t.Context(), w.Database)
	harness.Must(t, err)
	run := func(statement string) {
		_, err := conn.Exec(context.Background(), statement)
		harness.Must(t, err)
	}
	run(`SELECT pg_advisory_lock(1);
		CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON jobs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold()`)
	t.Cleanup(func() {
		run(`SELECT pg_advisory_unlock_all()`)
		run(`DROP FUNCTION hold CASCADE`)
		harness.Must(t, conn.Close(context.Background()))
	})
	return func() {
		harness.Eventually(t, "a commit waits", func() (waits bool) {
			harness.Must(t, conn.QueryRow(t.Context(), `SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted`).Scan(&waits))
			return waits
		})
	}, func() { run(`SELECT pg_advisory_unlock_all()`) }
}

func testPostgresFrozenInCommit(t *testing.T, w *world) {
	c, m := w.admin(t).Through(w.Leader(t)), harness.NewJournal(t)
	before := c.List("limit=1000")
	awaitCommit, release := holdCommits(t, w)
	reply := post(t, c, "/v1/jobs", m.Job(eastMinions, "none", ""))
	awaitCommit()
	w.Postgres.Pause(t)
	defer w.Postgres.Start(t)
	reply().Problem(http.StatusGatewayTimeout, "outcome_unknown")
	w.Postgres.Start(t)
	release()
	w.AwaitHealthy(t)
	harness.Eventually(t, "the leader takes jobs again", func() bool { return c.Post("/v1/jobs?wait=true", eastPing).Status == http.StatusOK })
	m.WantOnce(t)
	if len(c.List("limit=1000")) != len(before)+1 {
		t.Errorf("the job that was never sent is listed: %s", harness.Show(c.List("limit=2")))
	}
}

// The leader wakes to the answer that its commit was made, after the next one has taken up the job.
func testLeaderFrozenInCommit(t *testing.T, w *world) {
	for name, more := range map[string]string{"of a job": "", "of a rollout": `,"rollout":{"batch":1}`} {
		t.Run(name, func(t *testing.T) {
			frozen, c, m := w.Leader(t), w.admin(t), harness.NewJournal(t)
			stream := c.Stream("/v1/events")
			awaitCommit, release := holdCommits(t, w)
			reply := post(t, c.Through(frozen), "/v1/jobs", m.Job(eastMinions, "none", more))
			awaitCommit()
			frozen.Freeze()
			defer frozen.Thaw()
			release()
			job := c.Job(stream.Await(events.TypeJobEnded).Job)
			frozen.Thaw()
			answer := reply()
			harness.Eventually(t, "it follows", func() bool { return !frozen.IsLeader(t) })
			w.AwaitHealthy(t)
			harness.WantSuccess(t, c.Run(eastPing), "true")
			if more == "" {
				harness.WantError(t, job.Error, diagnose.SubmitUnconfirmed)
				m.WantOnce(t)
			} else {
				m.WantOnce(t, eastMinions...)
				if answer.Status == http.StatusServiceUnavailable {
					t.Errorf("the rollout ran, and its owner was told %s", answer.Body)
				}
			}
			if c.Job(job.ID).Revision != job.Revision {
				t.Errorf("the job has changed since its end: %s", harness.Show(c.Job(job.ID)))
			}
		})
	}
}
