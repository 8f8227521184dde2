package reactor_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

const runnerRule = "go:\n  runner.test.arg: []\n"

var errDisk = errors.New("disk I/O error")

// eventsOf returns the events of one type that a reader has not read yet.
func eventsOf(reader *events.Reader, eventType string) (found []*events.Event) {
	synctest.Wait()
	for {
		batch, _ := reader.Read(nil)
		if len(batch) == 0 {
			return found
		}
		found = append(found, slices.DeleteFunc(batch, func(e *events.Event) bool { return e.Type != eventType })...)
	}
}

func TestAFailingStoreIsTriedOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, runnerRule)
		w.locked(func() { w.writeErr = errDisk })
		for range 500 { // in half a second
			w.emit("app/go", nil)
		}
		w.locked(func() {
			if w.commits != 1 {
				t.Errorf("the store was tried %d times", w.commits)
			}
			w.writeErr = nil
		})
		time.Sleep(time.Second)
		w.locked(func() {
			if len(w.records) != 500 {
				t.Errorf("%d of 500 reactions outlasted the failure", len(w.records))
			}
		})
	})
}

func TestAStopTriesAFailedStoreOnceMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, runnerRule)
		w.locked(func() { w.writeErr = errDisk })
		w.emit("app/go", nil)
		synctest.Wait()
		w.locked(func() { w.writeErr = nil })
		w.stop()
		if len(w.records) != 1 {
			t.Errorf("%d reactions were stored", len(w.records))
		}
	})
}

func TestAFailingStoreBoundsNewReactionsAndReportsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, runnerRule)
		id := w.fire(1)
		w.runner("1", "test.arg")
		synctest.Wait()
		reader, _ := w.events.After("")
		w.locked(func() { w.writeErr = errDisk })
		for range 3000 {
			w.emit("app/go", nil)
		}
		w.report("1", diagnose.Succeeded)
		synctest.Wait()
		w.locked(func() { w.writeErr = nil })
		w.wantAfter(2*time.Second, id, diagnose.Succeeded, "")
		w.locked(func() {
			if kept := len(w.records) - 1; kept != 1000 {
				t.Errorf("%d new reactions waited in memory", kept)
			}
		})
		if gaps := eventsOf(reader, events.TypeGap); len(gaps) != 1 {
			t.Errorf("streams got %d gaps", len(gaps))
		}
	})
}

func TestAFailedReadMakesNoSecondReactionForAFiredEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, runnerRule)
		w.echo = false
		id := w.fire(1)
		w.wantAfter(2*time.Minute, id, diagnose.Unknown, diagnose.SubmitUnconfirmed) // and it has left memory
		w.locked(func() { w.readErr = errDisk })
		w.emit("app/go", value.MapOf("saltgate", value.MapOf("reaction", id)))
		synctest.Wait()
		w.locked(func() {
			if len(w.records) != 1 {
				t.Errorf("there are %d reactions", len(w.records))
			}
		})
	})
}
