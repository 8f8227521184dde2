package jobs

import (
	"context"
	"strings"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// reactorUser is the name under which Salt's reactor starts runners and wheels.
const reactorUser = "Reactor"

// Observer follows what the service hears and decides. Its methods run in the loop, in
// order. They must not block, or call a method of the service that takes a context.
type Observer interface {
	// Observe gets each bus event that streams get, after the job that it begins is
	// known and before that is committed. masked is its data as streams show it.
	Observe(master string, e salt.Event, masked value.Map)
	// JobChanged gets a job's summary once it is committed: at its start, at its end,
	// and for each job.updated. It holds nothing of a sensitive job's result.
	JobChanged(job Job)
	// Link says that the bus is heard, or is no longer.
	Link(master string, heard bool)
	// Missed says that events were dropped while the bus was heard.
	Missed(master string)
}

type noObserver struct{}

func (noObserver) Observe(string, salt.Event, value.Map) {}
func (noObserver) JobChanged(Job)                        {}
func (noObserver) Link(string, bool)                     {}
func (noObserver) Missed(string)                         {}

// FunctionOf returns the function of the job that an event is about, or "". That of a runner
// or wheel starts with its client, as in "runner.state.orchestrate".
func FunctionOf(e *events.Event) string {
	if s, ok := e.Subject.(*subject); ok {
		return qualified(s.client, strings.Join(s.functions, ","))
	}
	return ""
}

// Attribution says what caused a job from outside Saltgate.
type Attribution struct {
	// Reaction is the id of a reaction, or empty.
	Reaction string
	// ParentJID is the jid of an orchestration, or empty.
	ParentJID string
	Certainty diagnose.Certainty
}

// hint is what has been told of a jid, maybe before its job is known.
type hint struct {
	attributions []Attribution
	pid          int
	exit         *int
}

// hintKey keeps a master from telling anything of another's jobs.
type hintKey struct {
	link *link
	jid  string
}

func (s *Service) hint(master, jid string, change func(t *tracker, h *hint)) {
	s.inbox.post(func(t *tracker) {
		key := hintKey{t.linkOf(master), jid}
		h, _ := t.hints.Get(key)
		change(t, &h)
		t.hints.Add(key, h)
	})
}

// Attribute links a master's job to its cause, now or when the job appears. An inferred link
// never replaces a confirmed one. It does not block.
func (s *Service) Attribute(master, jid string, a Attribution) {
	s.hint(master, jid, func(t *tracker, h *hint) {
		if r := t.loadOn(t.linkOf(master), jid); r != nil {
			t.attribute(r, a)
		} else {
			h.attributions = append(h.attributions, a)
		}
	})
}

// RunnerStarted says that a runner has a process of its own. It does not block.
func (s *Service) RunnerStarted(master, jid string, pid int) {
	s.hint(master, jid, func(_ *tracker, h *hint) { h.pid = pid })
}

// RunnerExited gives the exit code of a runner's process, negative for a signal. It does not block.
func (s *Service) RunnerExited(master, jid string, code int) {
	s.hint(master, jid, func(_ *tracker, h *hint) { h.exit = &code })
}

func (t *tracker) attribute(r *run, a Attribution) {
	job := &r.Job
	if r.Owner != "" {
		return
	}
	if a.Reaction != "" && (job.Reaction == nil || job.Reaction.Certainty != diagnose.Confirmed) {
		if job.Reaction = (&ReactionLink{ID: a.Reaction, Certainty: a.Certainty}); job.Parent == nil {
			job.Origin = OriginReactor
		}
		t.restateJob(r)
	}
	if parent := t.loadOn(r.plan.link, a.ParentJID); parent != nil {
		t.adoptChild(parent, r, a.Certainty)
	}
}

// Summary returns a job without its minions. A nil viewer is Saltgate itself, which sees
// every job. It fails with [ErrNotFound].
func (s *Service) Summary(ctx context.Context, v Viewer, id string) (job Job, err error) {
	if v != nil {
		err = s.view(ctx, v, id, func(w *view) error { job = w.job; return nil })
		return job, err
	}
	err = s.Store.Read(ctx, func(reader Reader) error {
		rec, err := reader.Job(id)
		job = rec.Job.complete()
		return err
	})
	return job, err
}
