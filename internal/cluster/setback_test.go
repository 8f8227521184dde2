package cluster

import (
	"errors"
	"os"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/retry"
	"saltgate/internal/lab/services"
	"saltgate/internal/store"
	"saltgate/internal/store/commit"
)

func (w *world) until(check func() error) {
	w.t.Helper()
	must(w.t, retry.Until(w.t.Context(), 20*time.Millisecond, check, func(error) {}))
}

// reader returns one that is past all events so far.
func (w *world) reader(m *Member) *events.Reader {
	must(w.t, m.Settle(w.t.Context()))
	reader, err := m.Events.After("")
	must(w.t, err)
	return reader
}

// wantOneGap checks that the loss was admitted once, and that events reach readers again.
func (w *world) wantOneGap(leader *Member, reader *events.Reader) {
	w.t.Helper()
	w.until(func() error { return w.commit(leader, news("after")) }) // connections to the old server fail once
	w.until(func() error { return leader.Settle(w.t.Context()) })
	got, _ := reader.Read(nil)
	if len(got) != 2 || got[0].Type != events.TypeGap || got[1].Tag != "after" || w.restores.Load() != 1 {
		w.t.Errorf("got %d events, and the jobs were marked %d times", len(got), w.restores.Load())
	}
}

func TestEventsGoOnAfterTheDatabaseIsRestored(t *testing.T) {
	w := newWorld(t)
	first, second := w.join(), w.join()
	term := w.lead(first)
	for range 5 {
		must(t, w.commit(first, news("lost with the restore")))
	}
	reader := w.reader(second)
	term.resign()
	if w.restores.Load() != 0 {
		t.Error("a new database passed for a restored one")
	}
	w.exec(`UPDATE cluster SET position = 1, relayed = 0; DELETE FROM outbox`)
	w.lead(second)
	w.wantOneGap(second, reader)
}

func TestAReplicaThatLagsIsPromotedWhileTheLeaderLives(t *testing.T) {
	needServers(t)
	server := services.StartPostgres(t, services.PostgresOptions{})
	w := newWorldOn(t, server.NewDatabase(t))
	first, second := w.join(), w.join()
	term := w.lead(first)
	failOver := server.Replicate(t)
	for range 5 {
		must(t, w.commit(first, news("lost with the primary")))
	}
	reader := w.reader(second)
	next := w.campaign(second)
	failOver()
	if err := w.commit(first, news("at a position that streams have passed")); err == nil {
		t.Error("the leader went on")
	}
	<-term.ended
	if !errors.Is(term.err, ErrReplaced) {
		t.Errorf("its term ended with %v", term.err)
	}
	<-next.began
	w.wantOneGap(second, reader)
}

func TestALeaderFindsASetbackThatJetStreamCannotShow(t *testing.T) {
	for name, setback := range map[string]string{
		"a commit without events":  `UPDATE cluster SET last_commit = 'earlier'`,
		"other gateways' writes":   `UPDATE cluster SET beat = -5`,
		"the start of its term":    `UPDATE cluster SET term = term - 1, holder = 'the one before'`,
		"a term that is now twice": `UPDATE cluster SET holder = 'another'`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			first, second := w.join(), w.join()
			term := w.lead(first)
			noEvents := commit.Change{Write: func(*store.Tx) error { return nil }}
			must(t, w.commit(first, noEvents))
			reader := w.reader(second)
			w.exec(setback)
			if err := w.commit(first, noEvents); !errors.Is(err, ErrReplaced) {
				t.Fatalf("the next commit gave %v", err)
			}
			<-term.ended
			w.lead(second)
			w.wantOneGap(second, reader)
		})
	}
}

func TestAFollowerFindsASetbackWhileTheLeaderIsReplaced(t *testing.T) {
	w := newWorld(t)
	follower := w.join()
	reader := w.reader(follower)
	w.exec(`UPDATE cluster SET holder = 'one that has died', term = 3, beat = 100`)
	next := w.campaign(follower)
	for follower.Leader() == "" {
		time.Sleep(10 * time.Millisecond)
	}
	w.exec(`UPDATE cluster SET beat = 90`)
	<-next.began
	w.wantOneGap(follower, reader)
}

func TestALeaderWithNoWitnessDoesNotTrustTheDatabase(t *testing.T) {
	w := newWorld(t)
	first := w.join()
	term := w.lead(first)
	must(t, w.commit(first, news("in the dump")))
	must(t, first.Settle(t.Context()))
	term.resign()
	w.exec(`UPDATE cluster SET relayed = position; DELETE FROM outbox`)
	w.nats.Kill()
	must(t, os.RemoveAll(w.nats.Data()))
	w.nats.Start(t)
	second := w.join()
	reader := w.reader(second)
	w.lead(second)
	w.wantOneGap(second, reader)
}
