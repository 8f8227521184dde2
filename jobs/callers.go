package jobs

import (
	"errors"
	"slices"
	"sync"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

// Answer is a return as Salt gave it. Only the adapter has masked it, so it goes to the
// one who made the call and nowhere else.
type Answer struct {
	// Minion is empty for a runner or wheel.
	Minion string
	// Data has "return", and whatever else the event or the master's reply held.
	Data  value.Map
	Extra bool // see [Part.Extra]
}

// caller collects what a client that waits for its job is owed.
type caller struct {
	// heard gets a value after each answer.
	heard chan struct{}
	// These are set by the goroutine that submits, which is the caller's own.
	job         string
	done        <-chan struct{} // see [run]
	published   salt.Published
	unconfirmed bool
	approval    *Approval

	mu       sync.Mutex // guards the rest
	answers  []Answer
	answered map[string]bool
}

// callers finds a job's caller by the job's id. Most jobs have none.
type callers struct{ byJob sync.Map }

func (all *callers) of(r *run) *caller {
	found, _ := all.byJob.Load(r.Job.ID)
	c, _ := found.(*caller)
	return c
}

// attach comes before the run is handed to the loop. c may be nil.
func (all *callers) attach(c *caller, r *run) {
	if c != nil {
		c.job, c.done = r.Job.ID, r.done
		all.byJob.Store(c.job, c)
	}
}

// held passes on the approval that a job waits for, which may be nil.
func (all *callers) held(r *run, approval *Approval) {
	if c := all.of(r); c != nil {
		c.approval = approval
	}
}

// sent passes on the master's reply to a job that was sent as it was submitted.
func (all *callers) sent(r *run, a reply) {
	if c := all.of(r); c != nil {
		c.published, c.unconfirmed = a.published, errors.Is(a.err, salt.ErrUnconfirmed)
	}
}

// answer passes on a return before it is masked. The first of each minion stands.
func (all *callers) answer(u *unit, data value.Map) {
	if c := all.of(u.run); c != nil {
		c.add(Answer{Minion: u.ID, Data: data, Extra: u.extra})
	}
}

func (c *caller) add(answer Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered[answer.Minion] {
		c.answered[answer.Minion] = true
		c.answers = append(c.answers, answer)
	}
	select {
	case c.heard <- struct{}{}:
	default:
	}
}

// answerFromCache is answer for a return whose event was missed.
func (all *callers) answerFromCache(u *unit, ret salt.Return) {
	all.answer(u, value.MapOf("return", ret.Value, "retcode", int64(ret.Retcode), "success", ret.Success, "jid", u.jid()))
}

// silent lists the minions that the master named, and that have not answered.
func (c *caller) silent() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.published.Minions), func(id string) bool { return c.answered[id] })
}
