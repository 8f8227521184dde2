package service_test

import (
	"testing"
	"time"

	"saltgate/internal/salt"
	"saltgate/jobs"
)

func (w *world) disconnects() {
	w.stage(func(m *master) { m.offline, m.links = []string{"web1"}, &salt.Links{Complete: true} })
}

func (w *world) connects() {
	w.stage(func(m *master) { m.offline = nil })
	w.minionFires("web1", "salt/minion/web1/start", "started")
}

func (w *world) storedLastSeen(minion string) (seen jobs.LastSeen) {
	must(w.t, w.Read(w.ctx, func(reader jobs.Reader) error {
		all, err := reader.LastSeen()
		seen = all[minion]
		return err
	}))
	return seen
}

func TestAMinionThatWasFoundOfflineMissesAJobBeforeItsStart(t *testing.T) {
	scenario(t, func(w *world) {
		w.disconnects()
		w.submit(ops, sleepOnOne)
		w.pass(20)
		job := w.submit(ops, sleepOnOne)
		w.pass(3)
		w.connects()
		w.pass(10)
		w.holds(w.want(job, "failed web1=unreachable"), "had not connected yet")
	})
}

func TestASilenceIsStoredUntilTheMinionIsHeard(t *testing.T) {
	scenario(t, func(w *world) {
		w.disconnects()
		sent := time.Now()
		for range 2 {
			w.submit(ops, sleepOnOne)
			w.pass(100)
		}
		if since := w.storedLastSeen("web1").SilentSince; since.Before(sent) || since.After(sent.Add(3*time.Second)) {
			t.Errorf("silent since %v, want the first job's first probe, soon after %v", since, sent)
		}
		w.connects()
		w.pass(20)
		w.equal(w.storedLastSeen("web1").SilentSince.IsZero(), true)
	})
}

func TestADeniedKeyIsNamed(t *testing.T) {
	scenario(t, func(w *world) {
		w.disconnects()
		w.stage(func(m *master) { m.keys.Denied, m.keys.DeniedAt = []string{"web1"}, []time.Time{time.Now()} })
		job := w.submit(ops, sleepOnOne)
		w.pass(15)
		w.holds(w.want(job, "failed web1=unreachable"), "has denied another key")
	})
}
