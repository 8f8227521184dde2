package events_test

import (
	"encoding/json"
	"testing"
	"time"

	"saltgate/events"
	"saltgate/internal/cluster/wire/wiretest"
)

// Clients hold cursors across an upgrade of a cluster, and its gateways read each other's gaps.
func TestEventsAndTheirCursorsAreFrozen(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.UTC)
	batch := []events.Event{
		{Type: events.TypeSalt, Time: at, Tag: "tag", Job: "job", Minion: "minion", Master: "master", Data: json.RawMessage(`{"a":1}`)},
	}
	for _, reason := range events.GapReasons() {
		gap := events.Gap(reason, "message")
		gap.Time = at
		batch = append(batch, gap)
	}
	for _, kind := range events.Types() {
		batch = append(batch, events.Event{Type: kind, Time: at})
	}
	log := events.NewMirror("epoch", 1<<20)
	log.Put(100+uint64(len(batch)), batch)
	reader, err := log.After("epoch-100")
	must(t, err)

	var lines []string
	read, _ := reader.Read(nil)
	for _, e := range read {
		lines = append(lines, string(e.JSON()))
	}
	wiretest.CheckLines(t, "testdata/events.golden", lines)
}
