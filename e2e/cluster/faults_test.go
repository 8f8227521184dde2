package cluster_test

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab/services"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// wantCompleteStream checks all that a client read while a job ran, in one stream or in several: there is no gap,
// each step shows once, and it is what the gateway of c gives for the same stretch.
func wantCompleteStream(t *testing.T, c *harness.Client, read []events.Event, job jobs.Job) {
	t.Helper()
	counts := map[string]int{}
	for _, e := range read {
		if e.Type == events.TypeGap {
			t.Errorf("got the gap %s", e.Data)
		} else if e.Job == job.ID {
			counts[e.Type+e.Tag+" "+e.Minion]++
		}
	}
	want := []string{events.TypeJobStarted + " ", events.TypeJobEnded + " "}
	for _, m := range job.Minions {
		jid := cmp.Or(m.JID, *job.JID)
		want = append(want, events.TypeMinionEnded+" "+m.ID, events.TypeSalt+"salt/job/"+jid+"/ret/"+m.ID+" "+m.ID)
	}
	for _, step := range want {
		if counts[step] != 1 {
			t.Errorf("%q came %d times, in %v", step, counts[step], counts)
		}
	}
	for step, count := range counts {
		if count > 1 && strings.HasPrefix(step, events.TypeSalt) {
			t.Errorf("%q came %d times", step, count)
		}
	}
	again := c.Stream("/v1/events?after=" + read[0].ID).Until(endOf(job.ID))
	if !slices.EqualFunc(read[1:], again, func(a, b events.Event) bool { return a.ID == b.ID && string(a.Data) == string(b.Data) }) {
		t.Errorf("the client read %d events, which are not the %d that the other gateway has", len(read)-1, len(again))
	}
}

func testLeaderKilled(t *testing.T, w *world) {
	leader, other, m := w.Leader(t), w.admin(t), harness.NewJournal(t)
	stream := other.Through(leader).Stream("/v1/events")
	job := other.Through(leader).Submit(m.Job(ownMinions, eastMinion, `,"rollout":{"batch":1}`))
	m.AwaitStart(t, eastMinion) // the second of three
	read := stream.Until(func(e events.Event) bool { return e.Type == events.TypeMinionEnded && e.Job == job.ID })
	leader.Kill()
	m.Release(t) // so the return comes while there is no leader
	read = append(read, other.Stream("/v1/events?after="+read[len(read)-1].ID).Until(endOf(job.ID))...)
	job = other.Job(job.ID)
	harness.WantSuccess(t, job, "")
	m.WantOnce(t, ownMinions...)
	leader.Start(t)
	wantCompleteStream(t, other.Through(leader), read, job)
}

func testLeaderFrozen(t *testing.T, w *world) {
	frozen, next, c, m := w.Leader(t), w.Follower(t), w.admin(t), harness.NewJournal(t)
	stream := c.Stream("/v1/events")
	job := c.Submit(m.Job(eastMinions, bothMinion, onEast+`,"rollout":{"batch":1}`))
	m.AwaitStart(t, bothMinion)
	frozen.Freeze()
	m.Release(t)                    // it wakes to this return, and would then send the job to the second minion
	handed := harness.NewJournal(t) // and to this request, which by then has gone to the next leader too
	harness.WantSuccess(t, c.Run(handed.Job(eastMinions, "none", onEast)), "")
	read := stream.Until(endOf(job.ID))
	job = c.Job(job.ID)
	frozen.Thaw()
	harness.Eventually(t, "it follows", func() bool { return strings.Contains(frozen.Log(), "joining the cluster again") })
	w.AwaitHealthy(t)
	if w.Leader(t) != next {
		t.Error("the frozen gateway is the leader again")
	}
	c = c.Through(frozen)
	harness.WantSuccess(t, c.Run(eastPing), "true") // after which anything that it had sent has run
	harness.WantSuccess(t, job, "")
	handed.WantOnce(t, eastMinions...)
	m.WantOnce(t, eastMinions...)
	if c.Job(job.ID).Revision != job.Revision {
		t.Errorf("the job has changed since its end: %s", harness.Show(c.Job(job.ID)))
	}
	wantCompleteStream(t, c, read, job)
}

func testLeaderStopped(t *testing.T, w *world) {
	leader, next, c, m := w.Leader(t), w.Follower(t), w.admin(t), harness.NewJournal(t)
	stream := c.Stream("/v1/events")
	job := c.Submit(m.Job(eastMinions, "*", onEast))
	m.AwaitStart(t, eastMinion)
	leader.Stop(t)
	m.Release(t)
	read := stream.Until(endOf(job.ID))
	job = c.Job(job.ID)
	harness.WantSuccess(t, job, "")
	m.WantOnce(t, eastMinions...)
	if log := next.Log(); !strings.Contains(log[strings.LastIndex(log, "is now the leader"):], "vacant=true") {
		t.Error("the next leader waited out the lease")
	}
	leader.Start(t)
	wantCompleteStream(t, c.Through(leader), read, job)
}

type server interface {
	Kill()
	Start(testing.TB)
}

// emptiedNATS comes back with an empty disk.
type emptiedNATS struct{ *services.NATS }

func (f emptiedNATS) Start(t testing.TB) {
	harness.Must(t, os.RemoveAll(f.Data()))
	f.NATS.Start(t)
}

func testServerKilled(t *testing.T, w *world, s server) {
	c, m, refused := w.admin(t), harness.NewJournal(t), harness.NewJournal(t)
	stream, before := c.Stream("/v1/events"), c.List("limit=1000")
	job := c.Submit(m.Job(eastMinions, bothMinion, onEast+`,"rollout":{"batch":1}`))
	m.AwaitStart(t, bothMinion)
	s.Kill()
	m.Release(t)
	m.AwaitEnd(t, bothMinion)
	for _, g := range w.Gateways {
		g.AwaitReady(t, false)
		c.Through(g).Post("/v1/jobs", refused.Job(eastMinions, "none", onEast)).Want(http.StatusServiceUnavailable)
	}
	s.Start(t)
	read := stream.Until(endOf(job.ID))
	w.AwaitHealthy(t)
	job = c.Job(job.ID)
	harness.WantSuccess(t, job, "")
	m.WantOnce(t, eastMinions...)
	refused.WantOnce(t)
	wantCompleteStream(t, c.Through(w.Leader(t)), read, job)
	if after := c.List("limit=1000"); len(after) != len(before)+1 {
		t.Errorf("there were %d jobs, and with one more there are %d", len(before), len(after))
	}
}

func testConnectorLost(t *testing.T, w *world) {
	c, during, before := w.admin(t), harness.NewJournal(t), harness.NewJournal(t)
	minions := []string{eastMinion, westMinion}
	open := c.Submit(during.Job(minions, westMinion, `,"timeout":22`))
	c.Until(open.ID, func(j jobs.Job) bool { return j.Counts.Succeeded == 1 && j.Counts.Running == 1 })
	stream := c.Stream("/v1/events?type=gap")
	w.Connectors["west"].Kill()
	during.Release(t)
	_, err := w.fleet.west.Run(t.Context(), "salt", "--async", westMinion, "test.echo", "missed")
	harness.Must(t, err)

	if gap := stream.Await(events.TypeGap); gap.Master != "west" || !strings.Contains(string(gap.Data), "silent") {
		t.Errorf("while the connector is dead, got the gap %s", harness.Show(gap))
	}

	// A connector with the wrong key leaves the master as lost as none does.
	wrong := w.NewConnector(t, w.west, w.ConnectorKey(t, "east"))
	wrong.Start(t)
	for _, g := range w.Gateways {
		harness.Eventually(t, "the gateway names the wrong key", func() bool {
			return strings.Contains(c.Through(g).Get("/v1/masters").Want(http.StatusOK).Body, "its connector has another key")
		})
	}
	harness.Eventually(t, "the connector names it", func() bool { return strings.Contains(wrong.Log(), "saltgate cluster key west") })
	job := c.Run(before.Job(ownMinions, "none", ""))
	harness.WantError(t, harness.Minion(t, job, westMinion).Error, diagnose.MasterLost, "executed=no")
	before.WantOnce(t, eastMinions...)
	if job.Counts.Succeeded != 2 {
		t.Errorf("got %s", harness.Show(job))
	}
	c.Post("/v1/jobs", before.Job(minions, "none", `,"masters":["west"]`)).Want(http.StatusServiceUnavailable)
	wrong.Stop(t)

	job = c.Wait(open.ID)
	harness.WantError(t, harness.Minion(t, job, westMinion).Error, diagnose.MasterLost)
	if job.Counts.Succeeded != 1 {
		t.Errorf("got %s", harness.Show(job))
	}
	w.Connectors["west"].Start(t)
	if gap := stream.Await(events.TypeGap); !strings.Contains(string(gap.Data), "connected again") {
		t.Errorf("at its return, got the gap %s", gap.Data)
	}
	c.Until(open.ID, func(j jobs.Job) bool { return j.Counts.Succeeded == 2 }) // from the job cache
	during.WantOnce(t, minions...)
	var missed []jobs.Job
	harness.Eventually(t, "the CLI's job is listed", func() bool {
		missed = c.List("origin=master&function=test.echo")
		return len(missed) > 0
	})
	job = c.Wait(missed[0].ID)
	harness.WantSuccess(t, job, `"missed"`)
	if harness.Only(t, job).Master != "west" {
		t.Errorf("got %s", harness.Show(job))
	}
}

func testReplicaPromoted(t *testing.T, w *world) {
	c, m := w.admin(t), harness.NewJournal(t)
	stream := c.Stream("/v1/events?type=gap")
	job := c.Submit(m.Job(eastMinions, bothMinion, onEast+`,"rollout":{"batch":1}`))
	m.AwaitStart(t, bothMinion)
	failOver := w.Postgres.Replicate(t)
	m.Release(t)
	harness.WantSuccess(t, c.Wait(job.ID), "") // of which the replica knows nothing
	failOver()
	if gap := stream.Await(events.TypeGap); !strings.Contains(string(gap.Data), "gone back") {
		t.Errorf("got the gap %s", gap.Data)
	}
	w.AwaitHealthy(t)
	job = c.Wait(job.ID)
	harness.WantError(t, harness.Minion(t, job, eastMinion).Error, diagnose.SubmitUnconfirmed, "failover")
	if job.Status != diagnose.Unknown || harness.Minion(t, job, bothMinion).Status != diagnose.Succeeded {
		t.Errorf("got %s", harness.Show(job))
	}
	harness.WantSuccess(t, c.Run(eastPing), "true") // after which anything that was sent has run
	m.WantOnce(t, eastMinions...)
	harness.Eventually(t, "the webhooks' receiver is told", func() bool {
		w.receiver.mu.Lock()
		defer w.receiver.mu.Unlock()
		return slices.Contains(w.receiver.gaps, events.GapRestarted)
	})
}

func testMasterLost(t *testing.T, w *world) {
	c := w.admin(t)
	harness.Must(t, w.fleet.west.StopMaster(t.Context(), syscall.SIGKILL))
	for _, g := range w.Gateways {
		harness.Eventually(t, "the gateway misses west", func() bool {
			return strings.Contains(c.Through(g).Get("/v1/masters").Want(http.StatusOK).Body, `"master_answers":false`)
		})
		g.AwaitReady(t, true)
	}
	// The shared minion is left out: it now connects to east again too, and misses what is published meanwhile.
	m := harness.NewJournal(t)
	job := c.Run(m.Job([]string{eastMinion, westMinion}, "none", ""))
	harness.WantError(t, harness.Minion(t, job, westMinion).Error, diagnose.MasterLost, "executed=no")
	m.WantOnce(t, eastMinion)
	if job.Counts.Succeeded != 1 {
		t.Errorf("got %s", harness.Show(job))
	}
	late := w.Follower(t).Login(t, harness.Limited)
	harness.WantSuccess(t, late.Run(eastPing), "true")
}

// A leader that dies between a webhook and the note of it makes a repeat, which must have the same id.
func testWebhooks(t *testing.T, w *world) {
	all := w.admin(t).List("limit=1000&origin=api")
	for _, job := range all {
		if ids := slices.Compact(w.receiver.ids(t, job.ID)); len(ids) != 1 {
			t.Errorf("%s has the webhooks %v", job.ID, ids)
		}
	}
	if len(all) == 0 {
		t.Error("no job is listed")
	}
	w.receiver.mu.Lock()
	defer w.receiver.mu.Unlock()
	if slices.Contains(w.receiver.gaps, events.GapRestarted) {
		t.Errorf("a gateway's start loses nothing, and the receiver got the gaps %v", w.receiver.gaps)
	}
}
