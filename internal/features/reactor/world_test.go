package reactor_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// world is a service on a stock master, with a store and jobs in memory.
type world struct {
	reactor.Disk
	t       *testing.T
	service *reactor.Service
	config  *salt.Config
	events  *events.Log
	stop    func()
	fireErr error
	echo    bool
	others  []reactor.Master

	mu      sync.Mutex // guards the rest
	records []reactor.Record
	links   map[string]string   // reactions by jid
	jobs    map[string]jobs.Job // by id
	// writeErr and readErr are how the store fails.
	writeErr, readErr error
	commits, jobReads int
}

func start(t *testing.T, rule string) *world {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "rule.sls"), []byte(rule), 0o600); err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, echo: true, links: map[string]string{}, jobs: map[string]jobs.Job{}}
	w.config = &salt.Config{CacheDir: root, User: "salt", Raw: value.MapOf(
		"file_roots", value.MapOf("base", []any{root}), "reactor_worker_threads", int64(1),
		"reactor", []any{value.MapOf("app/*", "salt://rule.sls")},
	)}
	w.Settings = w.Config
	w.restart()
	t.Cleanup(func() { w.stop() })
	return w
}

func (w *world) restart() {
	if w.stop != nil {
		w.stop()
	}
	w.events = events.NewLog(1 << 20)
	service := reactor.New(reactor.Options{
		Masters: append([]reactor.Master{w}, w.others...), Jobs: w, Hints: w, Store: w,
		Events: w.events, Log: slog.New(slog.DiscardHandler),
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := service.Run(ctx); err != nil {
			w.t.Error(err)
		}
	})
	w.service, w.stop = service, func() { cancel(); running.Wait() }
	synctest.Wait()
}

func (w *world) Name() string         { return "" }
func (w *world) Config() *salt.Config { return w.config }

func (w *world) Fire(_ context.Context, tag string, data value.Map) error {
	if w.fireErr == nil && w.echo {
		w.emit(tag, data)
	}
	return w.fireErr
}

func (w *world) emit(tag string, data value.Map) {
	time.Sleep(time.Millisecond)
	data = data.With("_stamp", time.Now().Format(time.RFC3339Nano))
	w.service.Observe("", salt.Event{Tag: tag, Data: data, Received: time.Now()}, data)
}

func (w *world) fire(n int64) string {
	r, err := w.service.Fire(w.t.Context(), admin{}, "", "app/go", value.MapOf("n", n))
	if err != nil {
		w.t.Fatal(err)
	}
	return r.ID
}

// runner announces a job of the reactor's, and returns the reaction that it was linked to.
func (w *world) runner(jid, function string, args ...any) string {
	w.emit("salt/run/"+jid+"/new", value.MapOf("user", "Reactor", "fun", "runner."+function, "fun_args", args))
	return w.report(jid, diagnose.Running)
}

func (w *world) report(jid string, status diagnose.Status) string {
	synctest.Wait()
	w.mu.Lock()
	id := w.links[jid]
	w.mu.Unlock()
	if id != "" {
		job := jobs.Job{ID: "j_" + jid, JID: &jid, Status: status, Ended: status.Ended(), Reaction: &jobs.ReactionLink{ID: id}}
		w.locked(func() { w.jobs[job.ID] = job })
		w.service.JobChanged(job)
	}
	return id
}

func (w *world) wantAfter(wait time.Duration, id string, status diagnose.Status, code diagnose.Code) {
	w.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	r, err := w.service.Get(w.t.Context(), admin{}, id)
	if err != nil {
		w.t.Fatal(err)
	}
	var gotCode diagnose.Code
	if r.Error != nil {
		gotCode = r.Error.Code
	}
	if r.Status != status || r.Certainty != diagnose.Inferred || gotCode != code {
		w.t.Errorf("want %s with %q, inferred; got %s, %s, %+v", status, code, r.Status, r.Certainty, r.Error)
	}
}

func (w *world) Attribute(_, jid string, a jobs.Attribution) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.links[jid] = a.Reaction
}

func (*world) RunnerStarted(string, string, int) {}
func (*world) RunnerExited(string, string, int)  {}

func (w *world) locked(use func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use()
}

// Summary shows a job to those who see all jobs of its master.
func (w *world) Summary(_ context.Context, v jobs.Viewer, id string) (jobs.Job, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobReads++
	job, found := w.jobs[id]
	master := ""
	if len(job.Masters) > 0 {
		master = job.Masters[0].Name
	}
	if !found || !v.On(master).SeesAllJobs() {
		return jobs.Job{}, jobs.ErrNotFound
	}
	return job, nil
}

func (w *world) Get(context.Context, jobs.Viewer, string) (*jobs.Job, error) {
	return nil, jobs.ErrNotFound
}

func (w *world) CommitReactions(_ context.Context, records []reactor.Record, toLog []events.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commits++
	if w.writeErr != nil {
		return w.writeErr
	}
	defer w.events.Append(toLog...)
	for _, r := range records {
		w.records = append(slices.DeleteFunc(w.records, func(old reactor.Record) bool { return old.ID == r.ID }), r)
	}
	return nil
}

func (w *world) DeleteReaction(_ context.Context, id string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records = slices.DeleteFunc(w.records, func(r reactor.Record) bool { return r.ID == id })
	return nil
}

func (w *world) Reactions(_ context.Context, q reactor.Query) (found []reactor.Record, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readErr != nil {
		return nil, w.readErr
	}
	for _, r := range w.records {
		if listed := q.ID == "" && !q.Open; listed || r.ID == q.ID || q.Open && !r.Ended {
			r.Rules, r.Calls = slices.Clone(r.Rules), slices.Clone(r.Calls)
			found = append(found, r)
		}
	}
	return found, nil
}

func (w *world) PruneReactions(context.Context, time.Time, int) error { return nil }

type admin struct{ jobs.Viewer }

func (a admin) On(string) jobs.Viewer { return a }
func (admin) ID() string              { return "pam:admin" }
func (admin) Name() string            { return "admin" }
func (admin) Eauth() string           { return "pam" }
func (admin) SeesAllJobs() bool       { return true }
func (admin) SeesTag(string) bool     { return true }
func (admin) MayFire(string) bool     { return true }

func (w *world) Record(ctx context.Context, id string) (jobs.Job, error) {
	return w.Summary(ctx, admin{}, id)
}
