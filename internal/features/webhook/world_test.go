package webhook_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"errors"

	"saltgate/auth"
	"saltgate/events"
	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	"saltgate/internal/config"
	"saltgate/internal/features/webhook"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target/targettest"
	"saltgate/internal/store"
	"saltgate/internal/store/authstore"
	"saltgate/internal/store/commit"
	"saltgate/internal/store/jobstore"
	"saltgate/internal/store/webhookstore"
	"saltgate/jobs"
)

var (
	secret      = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the first secret, of 32 bytes..."))
	otherSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the other secret, of 32 bytes..."))
)

func TestMain(m *testing.M) {
	targettest.StartClock()
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type master struct {
	auth.Master
	config *salt.Config
}

func (m master) Config() *salt.Config { return m.config }

// world is a service with the real store and rights, and receivers that are functions.
type world struct {
	*testing.T
	*webhook.Service
	options  webhook.Options // without Outbox and Hooks
	settings config.Webhooks
	users    webhook.Users
	key      *seal.Key
	db       *store.DB
	bus      *bus
	stop     func()
	// onNetwork leaves the service its own transport.
	onNetwork bool

	mu       sync.Mutex // guards the rest
	answer   func(received) (status int, header http.Header)
	requests []received
}

// The answers that are no status.
const (
	down = -1 - iota
	hangs
)

type received struct {
	host   string
	at     time.Time
	header http.Header
	body   []byte
	status int
}

func (r received) id() string { return r.header.Get("webhook-id") }

func (r received) payload() value.Map { return must(value.ParseJSON(r.body, 64)).(value.Map) }

func destination(name string) config.Destination {
	return config.Destination{
		Name: name, URL: "https://" + name + "/in", Secret: secret, User: "pam:admin", Types: []string{"*"}, Tags: []string{"*"},
	}
}

func newWorld(t *testing.T, adjust func(*config.Webhooks)) *world {
	dir := t.TempDir()
	w := &world{T: t, db: must(store.Open(context.Background(), filepath.Join(dir, "db"))), bus: &bus{}, stop: func() {}}
	t.Cleanup(func() { w.stop(); _ = w.db.Close() })
	want(t, "key file", os.WriteFile(filepath.Join(dir, "key"), []byte(strings.Repeat("5a", 32)), 0o600), nil)
	key := must(seal.Read(filepath.Join(dir, "key")))
	acl := value.MapOf("admin", []any{".*", "@runner"}, "operator", []any{".*"}, "tester", []any{"test.*"})
	w.key, w.settings = key, config.Default().Webhooks
	w.options = webhook.Options{Store: webhookstore.New(w.db), Jobs: w.bus, Reactor: w.bus, Log: slog.New(slog.DiscardHandler)}
	w.options.Health, w.options.Audit, w.options.Key = w.bus.health, w.bus.audit, key
	w.users = auth.New(auth.Options{
		Master: master{config: &salt.Config{ExternalAuth: value.MapOf("pam", acl)}},
		Store:  authstore.New(w.db), Keys: authstore.New(w.db), Key: key,
		Grants: []auth.Grant{{User: "pam:tester", Read: []string{"open/*"}}},
	}).Users
	w.settings.Outbound = []config.Destination{destination("a")}
	if adjust != nil {
		adjust(&w.settings)
	}
	w.answerWith(http.StatusNoContent)
	return w
}

// run gives a test a running service on synctest's clock.
func run(t *testing.T, adjust func(*config.Webhooks), test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, adjust)
		w.restart()
		test(w)
	})
}

func (w *world) newService() (*webhook.Service, error) {
	options := w.options
	var outboxErr, hooksErr error
	options.Outbox, outboxErr = webhook.NewOutbox(context.Background(), w.settings, w.users, w.key, options.Log)
	options.Hooks, hooksErr = webhook.NewHooks(context.Background(), w.settings.Inbound, w.users)
	if err := errors.Join(outboxErr, hooksErr); err != nil {
		return nil, err
	}
	return webhook.New(options), nil
}

// history returns a store of jobs whose commits have the outbox as a participant, and then the others.
func (w *world) history(others ...commit.Participant) jobs.Store {
	participants := append([]commit.Participant{webhookstore.Participant(w.Outbox)}, others...)
	return jobstore.New(w.db, commit.New(w.db, commit.Local(events.NewLog(0)), participants...))
}

func (w *world) restart() {
	w.stop()
	service := must(w.newService())
	w.Service = service
	if !w.onNetwork {
		service.SetTransport(w)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	got := received{host: r.URL.Host, at: time.Now(), header: r.Header, body: must(io.ReadAll(r.Body))}
	var header http.Header
	w.mu.Lock()
	got.status, header = w.answer(got)
	w.requests = append(w.requests, got)
	w.mu.Unlock()
	if got.status == down {
		return nil, syscall.ECONNREFUSED
	}
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	if got.status == hangs {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: got.status, Header: header, Body: http.NoBody}, nil
}

func (w *world) answerBy(answer func(received) (int, http.Header)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = answer
}

func (w *world) answerWith(status int) {
	w.answerBy(func(received) (int, http.Header) { return status, nil })
}

// after lets time pass, and returns the requests that were made since the last call.
func (w *world) after(d time.Duration) []received {
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	requests := w.requests
	w.requests = nil
	return requests
}

func (w *world) commit(news ...events.Event) {
	w.Helper()
	if err := w.history().Commit(context.Background(), jobs.Batch{Events: news}); err != nil {
		w.Fatal(err)
	}
}

func (w *world) user(name string) *auth.Principal {
	return must(w.users.ServicePrincipal(context.Background(), "pam:"+name, "test"))
}

func (w *world) log(q webhook.Query) []webhook.Delivery {
	q.Limit = 1000
	return must(w.Deliveries(context.Background(), w.user("admin"), q))
}

func (w *world) info() webhook.DestinationInfo {
	return must(w.Overview(context.Background(), w.user("admin"))).Outbound[0]
}

func busEvents(count int) []events.Event {
	news := make([]events.Event, count)
	for i := range news {
		news[i] = events.Event{Type: events.TypeSalt, Tag: fmt.Sprint("e/", i), Data: json.RawMessage(`{}`)}
	}
	return news
}

// open is the subject of an event that all may see.
type open struct{}

func (open) Present(_ jobs.Viewer, e *events.Event) *events.Event { return e }

func jobEvent(kind, data string) events.Event {
	return events.Event{Type: kind, Job: "j_1", Data: json.RawMessage(data), Subject: open{}}
}

// taken lists the tags, or else the types, of the requests that were accepted.
func taken(requests []received) string {
	var names []string
	for _, r := range requests {
		if p := r.payload(); r.status/100 == 2 && p.Has("tag") {
			names = append(names, p.Str("tag"))
		} else if r.status/100 == 2 {
			names = append(names, p.Str("type"))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

type reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

func want[T comparable](t reporter, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s = %v, want %v", what, got, wanted)
	}
}
