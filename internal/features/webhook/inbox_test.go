package webhook_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"saltgate/internal/features/audit"
	"saltgate/internal/features/webhook"
	"saltgate/internal/salt"
	"saltgate/internal/store/webhookstore"
)

// push sends a request whose delivery's id and body both hold n.
func (w *world) push(n int) (webhook.Receipt, error) {
	time.Sleep(time.Millisecond)
	body := fmt.Sprintf(`{"n":%d}`, n)
	return w.receive("github", github("push", fmt.Sprint("d", n), body), body)
}

func (w *world) wantFired(numbers ...int) {
	w.Helper()
	var lines []string
	for _, n := range numbers {
		const event = `saltgate/user/hook/github/push {"hook":"github","event":"push","delivery":"d%d","payload":{"n":%[1]d}}`
		lines = append(lines, fmt.Sprintf(event, n))
	}
	w.bus.mu.Lock()
	defer w.bus.mu.Unlock()
	want(w, "fired", strings.Join(w.bus.fired, "\n"), strings.Join(lines, "\n"))
}

func TestWhatComesWhileTheMasterIsAwayIsFiredOnceAndInOrder(t *testing.T) {
	run(t, hooks, func(w *world) {
		w.bus.away.Store(true)
		first := must(w.push(1))
		want(w, "outcome", first.Outcome, webhook.Queued)
		want(w, "it waits for", first.ExpiresAt.Sub(first.ReceivedAt), time.Hour)
		must(w.push(2))
		want(w, "a retry is replayed", must(w.push(1)).Replayed, true)
		w.after(10 * time.Minute)
		w.bus.away.Store(false)
		w.restart()
		w.after(10 * time.Second)
		want(w, "while the minions come back", must(w.push(3)).Outcome, webhook.Queued)
		w.wantFired()

		w.after(10 * time.Second)
		want(w, "afterwards", must(w.push(4)).Outcome, webhook.Fired)
		w.restart()
		w.after(time.Minute)
		w.wantFired(1, 2, 3, 4)
		want(w, "the reaction of a retry", must(w.push(1)).Reaction, w.bus.reactions[0])
		want(w, "audited", len(w.bus.audited), 3)
	})
}

func TestAnOutageThatHealthDoesNotShowYetLosesNothing(t *testing.T) {
	run(t, hooks, func(w *world) {
		w.after(0)
		w.bus.err = salt.ErrUnreachable
		want(w, "outcome", must(w.push(1)).Outcome, webhook.Queued)
		w.after(time.Minute)
		w.stop()
		w.bus.err, w.bus.needsApproval = nil, true // a rule that has come since holds too
		w.restart()
		w.after(time.Minute)
		w.wantFired()
		want(w, "outcome", must(w.push(1)).Outcome, webhook.Held)
		want(w, "jobs", len(w.bus.keys), 1)
	})
}

func TestWhatWaitsTooLongIsDroppedAloudAndCanComeAgain(t *testing.T) {
	run(t, hooks, func(w *world) {
		w.bus.away.Store(true)
		must(w.push(1))
		w.after(40 * time.Minute)
		must(w.push(2))
		w.after(30 * time.Minute)
		w.bus.away.Store(false)
		w.after(time.Minute)
		w.wantFired(2)
		entry := w.bus.audited[0]
		if entry.Outcome != audit.Failed || entry.Credential != "hook:github" || !strings.Contains(entry.Detail, "d1, was never fired") {
			w.Errorf("the audit trail has %+v", entry)
		}
		want(w, "when it comes again", must(w.push(1)).Outcome, webhook.Fired)
	})
}

func TestACrashAfterAQueuedEventIsOutDoesNotRepeatIt(t *testing.T) {
	run(t, hooks, func(w *world) {
		w.bus.away.Store(true)
		must(w.push(1))
		w.stop()
		w.bus.away.Store(false)
		broken := &crashing{Store: webhookstore.New(w.db)}
		broken.writes.Store(1)
		w.options.Store = broken
		w.restart()
		w.after(time.Minute)
		w.wantFired(1)
		w.options.Store = webhookstore.New(w.db)
		w.restart()
		w.after(time.Minute)
		w.wantFired(1)
		want(w, "outcome", must(w.push(1)).Outcome, webhook.Unknown)
	})
}

func TestAFullInboxRefuses(t *testing.T) {
	run(t, hooks, func(w *world) {
		w.bus.away.Store(true)
		err := w.Store.WriteWebhooks(w.Context(), func(tx webhook.Tx) (err error) {
			for i := range 999 {
				err = errors.Join(err, tx.Enqueue(webhook.QueuedRequest{Key: fmt.Sprint(i), ReceivedAt: time.Now(), Sealed: []byte("x")}))
			}
			return err
		})
		want(w, "error", err, nil)
		want(w, "the last that fits", must(w.push(1)).Outcome, webhook.Queued)
		_, err = w.push(2)
		want(w, "the next is refused", errors.Is(err, webhook.ErrInboxFull), true)
	})
}
