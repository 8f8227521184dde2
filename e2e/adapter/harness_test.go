//go:build linux

// Package adapter_test runs internal/salt against real masters and minions.
package adapter_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
)

const timeout = 90 * time.Second

// recorder keeps, in order, what the adapter told its listener. Calls other than
// Event are kept as events with a tag in brackets.
type recorder struct {
	mu      sync.Mutex
	entries []salt.Event
}

func (r *recorder) Event(e salt.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, e)
}

func (r *recorder) note(what, detail string) {
	r.Event(salt.Event{Tag: "[" + what + "]", Data: value.MapOf("detail", detail)})
}

func (r *recorder) Connected()                 { r.note("connected", "") }
func (r *recorder) Disconnected(reason string) { r.note("disconnected", reason) }
func (r *recorder) FrameSkipped(reason string) { r.note("lost", reason) }
func (r *recorder) accepted(jid string)        { r.note("accepted "+jid, "") }

func (r *recorder) since(start int) []salt.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.entries[start:])
}

func (r *recorder) position() int { return len(r.since(0)) }

// await returns the first entry from start on that has the tag.
func (r *recorder) await(t *testing.T, start int, tag string) (found salt.Event) {
	t.Helper()
	eventually(t, tag, func() bool {
		entries := r.since(start)
		i := slices.IndexFunc(entries, func(e salt.Event) bool { return e.Tag == tag })
		if i >= 0 {
			found = entries[i]
		}
		return i >= 0
	})
	return found
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// fixture is a lab with a running adapter.
type fixture struct {
	lab      *lab.Lab
	master   *salt.Master
	received *recorder

	admin, limited salt.Credentials
}

func start(t *testing.T, options lab.Options) *fixture {
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	options.Minions = []string{"web1"}
	options.Users = []lab.User{
		{Name: "admin", Password: "admin-password", ACL: []any{".*", "@runner", "@wheel"}},
		{Name: "limited", Password: "limited-password", ACL: []any{map[string]any{"web*": []string{"test.*"}}}},
	}
	options.MasterConfig = map[string]any{"nodegroups": map[string]any{"webs": "L@web1", "nested": "N@webs or db*"}}
	l, err := lab.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	cfg, err := salt.LoadConfig(l.ConfigDir())
	check(t, err)

	f := &fixture{lab: l, received: &recorder{}}
	f.master = runAdapter(t, cfg, f.received)
	f.admin, f.limited = f.login(t, "admin"), f.login(t, "limited")
	return f
}

func runAdapter(t *testing.T, cfg *salt.Config, l salt.Listener) *salt.Master {
	master := salt.New(cfg, slog.New(slog.NewTextHandler(t.Output(), nil)))
	ctx, stop := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { master.Run(ctx, l) })
	t.Cleanup(func() { stop(); wg.Wait() })
	awaitHealth(t, master)
	return master
}

// second runs another adapter on the same master, with a changed config.
func (f *fixture) second(t *testing.T, change func(*salt.Config)) *salt.Master {
	cfg := *f.master.Config()
	change(&cfg)
	return runAdapter(t, &cfg, &recorder{})
}

func awaitHealth(t *testing.T, master *salt.Master) {
	t.Helper()
	eventually(t, "good health", func() bool { h := master.Health(); return h.BusConnected && h.MasterAnswers && h.Problem == "" })
}

func (f *fixture) login(t *testing.T, user string) salt.Credentials {
	t.Helper()
	token, err := f.master.Login(t.Context(), "file", user, user+"-password")
	check(t, err)
	return salt.Credentials{Token: token.Token, User: token.Name}
}

// run publishes a job and returns web1's return event.
func (f *fixture) run(t *testing.T, p salt.Publication) (salt.Published, value.Map) {
	t.Helper()
	p.Accepted = func(p salt.Published) { f.received.accepted(p.JID) }
	published, err := f.master.Publish(t.Context(), p)
	check(t, err)
	return published, f.received.await(t, 0, "salt/job/"+published.JID+"/ret/web1").Data
}

// flush returns once all that reached the bus before has been delivered.
func (f *fixture) flush(t *testing.T) {
	t.Helper()
	from := f.received.position()
	check(t, f.master.Fire(t.Context(), "test/flush", nil))
	f.received.await(t, from, "test/flush")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantJSON(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := string(value.JSON(got)); text != want {
		t.Errorf("%s = %s, want %s", what, text, want)
	}
}
