package webhook_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/base/leader"
	"saltgate/internal/cluster/wire/wiretest"
	"saltgate/internal/config"
	"saltgate/internal/features/webhook"
)

// The golden files were written by the first release. Those of package store have the rest of the rows.

func TestTheWorkForTheLeaderIsFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/leader.golden", webhook.LeaderWork)

	w, link := newWorld(t, nil), new(opRecorder)
	w.options.Leader = link
	must(w.newService())
	want(t, "ops", strings.Join(link.ops, " "), "webhook.receive webhook.poke")
}

type opRecorder struct {
	leader.Link
	ops []string
}

func (r *opRecorder) Answer(op string, _ func(context.Context, func(any) error) (any, error)) {
	r.ops = append(r.ops, op)
}

// A receipt under another key would let a request fire twice, and another address would enable a disabled receiver.
func TestPayloadsAddressesAndReceiptKeysAreFrozen(t *testing.T) {
	both := func(s *config.Webhooks) {
		hooks(s)
		s.Outbound = []config.Destination{destination("a")}
	}
	run(t, both, func(w *world) {
		var lines []string
		w.commit(events.Event{
			Type: events.TypeMinionEnded, Time: time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.UTC), Job: "j_1", Minion: "web1", Tag: "tag",
			Subject: open{}, Data: json.RawMessage(`{"id":"<web1>","result":"` + strings.Repeat("x", 30_000) + `"}`),
		})
		for _, request := range w.after(0) {
			lines = append(lines, "payload = "+string(request.body))
		}

		const body = `{"object_kind":"push"}`
		must(w.receive("github", github("push", "d-1", body), body))
		must(w.receive("token", headers("X-Gitlab-Token", token), body))
		must(w.receive("token", headers("X-Gitlab-Token", token, "Idempotency-Key", "k-1"), body))
		must(w.receive("standard", signed(secret, "msg_1", 0, body), body))
		rows := must(w.db.SQL().Query(`SELECT 'receipt = ' || id FROM hook_receipts UNION SELECT 'state = ' || record FROM destinations`))
		defer rows.Close()
		for rows.Next() {
			var line string
			want(w, "scan", rows.Scan(&line), nil)
			lines = append(lines, line)
		}
		wiretest.CheckLines(w.T, "testdata/stored.golden", lines)
	})
}
