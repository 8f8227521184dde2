package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"saltgate/events"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/peers"
	"saltgate/internal/cluster/wire/wiretest"
)

// The files in testdata were written by the first release, whose gateways may run beside this one's.

func fixedKey(t *testing.T) *seal.Key {
	path := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(path, []byte(strings.Repeat("5a", 32)), 0o600))
	key, err := seal.Read(path)
	must(t, err)
	return key
}

type subject struct{ Shared, Own []byte }

func (s subject) Pack() (kind string, shared, own []byte) { return "kind", s.Shared, s.Own }

func unpackSubjects(shared []byte) (func([]byte) (any, error), error) {
	return func(own []byte) (any, error) { return subject{shared, own}, nil }, nil
}

func frozenEvents() []events.Event {
	at, shared := time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.UTC), []byte("shared")
	return []events.Event{
		{Type: "salt", Time: at, Tag: "tag", Job: "job", Minion: "minion", Master: "master", Data: json.RawMessage(`{"a":1}`)},
		{Type: "job.started", Time: at, Subject: subject{shared, []byte("first")}},
		{Type: "job.ended", Time: at, Subject: subject{shared, []byte("second")}},
	}
}

func TestABatchOfTheFirstReleaseOpens(t *testing.T) {
	sealed, err := os.ReadFile("testdata/batch.sealed")
	must(t, err)
	got, err := openEvents(fixedKey(t), map[string]events.Unpacker{"kind": unpackSubjects}, sealed)
	must(t, err)
	ignore := cmp.Options{cmpopts.IgnoreUnexported(events.Event{}), cmpopts.IgnoreFields(events.Event{}, "SubjectBytes")}
	if diff := cmp.Diff(frozenEvents(), got, ignore); diff != "" {
		t.Error(diff)
	}
}

func TestWhatGatewaysShareIsFrozen(t *testing.T) {
	key := fixedKey(t)
	m := &Member{Options: Options{Key: key}, epoch: "epoch"}
	sealed, err := sealEvents(key, frozenEvents())
	must(t, err)
	batch, err := key.Unseal(sealed, "events")
	must(t, err)
	endpoint := m.endpoint(7)
	wiretest.CheckLines(t, "testdata/cluster.golden", []string{
		fmt.Sprintf("batch = %q", batch),
		"key check = " + KeyCheck(key),
		"message id = " + messageID(m.epoch, 42),
		"events subject = " + eventsSubject,
		"inbox = " + Inbox,
		"leader's subject = " + endpoint.Subject,
		"leader's replies = " + endpoint.Replies,
	})
}

func TestAGreetingIsFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/greeting.golden", wiretest.Samples{opGreet: []peers.Gateway{}})
}
