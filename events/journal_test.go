package events_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"saltgate/events"
	"saltgate/internal/cluster"
	"saltgate/internal/store"
	"saltgate/internal/store/chatstore"
	"saltgate/internal/store/commit"
)

var numbered = events.Numbered

func wantEvents(t *testing.T, r *events.Reader, want string) {
	t.Helper()
	if got := events.Describe(events.Drain(r)); got != want {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func TestWhereAReaderBegins(t *testing.T) {
	onBoth(t, 1<<20, func(t *testing.T, b backEnd) {
		origin := b.log.Head()
		b.commit(t, numbered(1, 3)...)
		all := events.Drain(b.after(t, origin))
		for _, c := range []struct{ name, cursor, want string }{
			{"the empty cursor means now", "", ""},
			{"the head of an empty log gives all in order", origin, "1 2 3"},
			{"an event's id gives what follows it", all[0].ID, "2 3"},
			{"the newest id gives nothing twice", all[2].ID, ""},
			{"a cursor of another run gives a gap and all that is kept", "other-2", "restarted 1 2 3"},
			{"a cursor from the future is no clean resume", all[2].ID + "0", "restarted 1 2 3"},
		} {
			t.Run(c.name, func(t *testing.T) { wantEvents(t, b.after(t, c.cursor), c.want) })
		}
	})
}

func TestABurstLargerThanTheBufferReachesOnlyAReaderThatKeepsUp(t *testing.T) {
	onBoth(t, 1, func(t *testing.T, b backEnd) {
		r, stalled := b.after(t, ""), b.after(t, "")
		b.commit(t, numbered(1, 4)...)
		wantEvents(t, r, "1 2 3 4")
		b.commit(t, numbered(5, 1)...)
		wantEvents(t, r, "5")
		wantEvents(t, stalled, "too_old 5")
	})
}

func TestALargeEventKeepsAllItsFields(t *testing.T) {
	onBoth(t, 64<<20, func(t *testing.T, b backEnd) {
		r := b.after(t, "")
		data := json.RawMessage(strconv.Quote(strings.Repeat("x", 3<<20)))
		sent := events.Event{Type: events.TypeSalt, Tag: "tag", Job: "job", Minion: "minion", Master: "east", Data: data}.Encoded()
		b.commit(t, *sent)
		sent.ID = b.log.Head()
		if got := events.Drain(r); len(got) != 1 || string(got[0].JSON()) != string(sent.Encoded().JSON()) {
			t.Errorf("got %d events: %.200s", len(got), events.Describe(got))
		}
	})
}

func TestManyReadersGetEveryEventOnceAndInOrder(t *testing.T) {
	const total = 2000
	onBoth(t, 64<<20, func(t *testing.T, b backEnd) {
		var readers sync.WaitGroup
		for range 200 {
			r := b.after(t, "")
			readers.Go(func() {
				for next := 1; next <= total; {
					batch, wake := r.Read(nil)
					if wake != nil {
						<-wake
					}
					for _, e := range batch {
						if string(e.Data) != strconv.Itoa(next) {
							t.Errorf("got %s, want %d", e.Data, next)
							return
						}
						next++
					}
				}
			})
		}
		for n := 1; n <= total; n += 10 {
			must(t, b.try(t, commit.Change{Events: numbered(n, 10)}))
		}
		readers.Wait()
	})
}

// change stores a record named n, with the event n. Nil makes the write fail.
func (b backEnd) change(n int, record []byte) commit.Change {
	write := func(tx *store.Tx) error {
		return tx.Queue(`INSERT INTO chat_follows VALUES (?, ?)`, strconv.Itoa(n), record)
	}
	return commit.Change{Events: numbered(n, 1), Write: write}
}

func (b backEnd) wantRecords(t *testing.T, want int) {
	t.Helper()
	if records, err := chatstore.New(b.db).ChatFollows(t.Context()); err != nil || len(records) != want {
		t.Errorf("got the records %q (%v), want %d", records, err, want)
	}
}

func TestACommitHasItsWriteAndItsEventsOrNeither(t *testing.T) {
	onBoth(t, 1<<20, func(t *testing.T, b backEnd) {
		r := b.after(t, "")
		must(t, b.try(t, b.change(1, []byte("kept"))))
		if b.try(t, b.change(2, nil)) == nil {
			t.Error("a commit whose write failed has succeeded")
		}
		b.commit(t, numbered(3, 1)...)
		wantEvents(t, r, "1 3")
		b.wantRecords(t, 1)
	})
}

// losesAnswers has each transaction seem to fail, after it has been committed.
type losesAnswers struct{ commit.Journal }

func (l losesAnswers) Begin(ctx context.Context, change commit.Change) (commit.Entry, error) {
	entry, err := l.Journal.Begin(ctx, change)
	finish := func(err error) error { return entry.Finish(errors.Join(err, io.ErrUnexpectedEOF)) }
	return commit.Entry{Write: entry.Write, Finish: finish}, err
}

func TestACommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	t.Parallel()
	b := newServers(t, 1<<20).backEnd(t)
	r, change := b.after(t, ""), b.change(1, []byte("kept"))
	b.journal = losesAnswers{b.journal}
	must(t, b.try(t, change)) // an error would make its caller try again
	b.commit(t, numbered(2, 1)...)
	wantEvents(t, r, "1 2")
	b.wantRecords(t, 1)
}

func TestALeaderThatWasReplacedCanCommitNothing(t *testing.T) {
	t.Parallel()
	s := newServers(t, 1<<20)
	old, next := s.join(t), s.join(t)
	b := backEnd{old, next.Events, next.Settle, s.db}
	r, resign := b.after(t, ""), lead(t, old)
	b.commit(t, numbered(1, 1)...)
	if err := commit.New(s.db, next).Commit(t.Context(), b.change(2, []byte("early"))); !errors.Is(err, cluster.ErrReplaced) {
		t.Errorf("a member that never led got %v", err)
	}
	vacate(t, s.db.SQL())
	lead(t, next)
	for _, change := range []commit.Change{b.change(3, []byte("late")), {Events: numbered(4, 1)}} {
		if err := b.try(t, change); !errors.Is(err, cluster.ErrReplaced) {
			t.Errorf("the old leader got %v", err)
		}
	}
	if err := resign(); !errors.Is(err, cluster.ErrReplaced) {
		t.Errorf("its term ended with %v", err)
	}
	b.journal = next
	b.commit(t, numbered(5, 1)...)
	wantEvents(t, r, "1 5")
	b.wantRecords(t, 0)
}

// vacate spares the next leader the wait for the lease.
func vacate(t *testing.T, db *sql.DB) {
	_, err := db.ExecContext(t.Context(), `UPDATE cluster SET holder = ''`)
	must(t, err)
}

func TestWhatWasCommittedWhileNATSWasDownComesFromTheNextLeader(t *testing.T) {
	t.Parallel()
	s := newServers(t, 1<<20)
	old, next := s.join(t), s.join(t)
	b := backEnd{old, next.Events, next.Settle, s.db}
	origin, resign := b.log.Head(), lead(t, old)
	b.commit(t, numbered(1, 2)...)
	s.nats.Kill()
	must(t, b.try(t, commit.Change{Events: numbered(3, 2)}))
	must(t, resign())
	s.nats.Start(t)
	lead(t, next)
	b.journal = next
	b.commit(t, numbered(5, 1)...)
	wantEvents(t, b.after(t, origin), "1 2 3 4 5")

	b.log = s.join(t).Events
	wantEvents(t, b.after(t, origin), "1 2 3 4 5")
}
