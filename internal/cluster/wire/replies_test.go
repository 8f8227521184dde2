package wire

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// wantNothingOn checks a subscription of the connection on which something was to be sent.
func wantNothingOn(t *testing.T, conn *Conn, tap *nats.Subscription) {
	t.Helper()
	must(t, conn.client().Flush())
	if waiting, _, _ := tap.Pending(); waiting != 0 {
		t.Errorf("%d messages went to %s", waiting, tap.Subject)
	}
}

func TestACallerAnswersOnlyInTheServersInbox(t *testing.T) {
	conn, key := connect(t)
	e := Endpoint{Subject: "east.call", Replies: "east.reply", Inbox: "east.inbox", Key: key}
	subscribe := func(subject string) *nats.Subscription {
		subscription, err := conn.client().SubscribeSync(subject)
		must(t, err)
		return subscription
	}
	calls, inbox := subscribe(e.Subject), subscribe("east.inbox.a")
	elsewhere := []*nats.Subscription{subscribe("west.inbox.a"), subscribe("east.inboxes")}
	go func() { _, _ = Call[string](t.Context(), conn, e, "echo", "") }()
	call, err := calls.NextMsgWithContext(t.Context())
	must(t, err)
	for _, tap := range append(elsewhere, inbox) {
		must(t, conn.client().PublishMsg(&nats.Msg{Subject: call.Reply, Reply: tap.Subject, Header: nats.Header{lateHeader: {"?"}}}))
	}
	_, err = inbox.NextMsg(time.Minute)
	must(t, err)
	for _, tap := range elsewhere {
		wantNothingOn(t, conn, tap)
	}
}

func TestAServerAnswersOnlyUnderItsReplies(t *testing.T) {
	e := startEcho(t)
	elsewhere, err := e.conn.client().SubscribeSync("elsewhere")
	must(t, err)
	packed, err := Pack(request{Op: "echo", Sent: time.Now()})
	must(t, err)
	for id, data := range map[string][]byte{"sealed": e.Key.Seal(packed, "request sealed"), "unreadable": []byte("text")} {
		part := e.conn.split(e.Subject, id, data)[0]
		part.Reply = elsewhere.Subject
		must(t, e.conn.client().PublishMsg(part))
	}
	if _, err := e.call(t, "after"); err != nil || e.runs.Load() != 1 {
		t.Errorf("there were %d runs (%v)", e.runs.Load(), err)
	}
	wantNothingOn(t, e.conn, elsewhere)
}
