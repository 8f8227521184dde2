// Package caller collects returns as Salt gave them, for a client of salt-api's routes that waits
// for its job. Only the adapter has masked them, so they go to that client and nowhere else.
package caller

import (
	"slices"
	"sync"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// Answer is one return.
type Answer struct {
	// Minion is [jobs.OnMaster] for a runner or wheel.
	Minion string `wire:"Minion"`
	// Data has "return", and whatever else the event or the master's reply held.
	Data  value.Map `wire:"Data"`
	Extra bool      `wire:"Extra"` // see [jobs.MinionRecord.Extra]
}

// Caller is what one client is owed.
type Caller struct {
	// These are set by the goroutine that submits, which is the client's own.

	Job string
	// Done is closed once the job's end is on disk.
	Done <-chan struct{}
	// Published is the master's reply. It is zero if no minion matched, if the job is sent later
	// or in parts, or if it is Unconfirmed.
	Published salt.Published
	// Unconfirmed means that the job was sent and the master did not reply. It may run.
	Unconfirmed bool
	// Approval is the one that the job waits for, or nil.
	Approval *jobs.Approval

	news chan struct{}

	mu       sync.Mutex // guards the rest
	answers  []Answer
	answered map[string]bool
}

// New returns a caller that has no job yet.
func New() *Caller { return &Caller{news: make(chan struct{}, 1), answered: map[string]bool{}} }

// Add takes an answer. The first of each minion stands.
func (c *Caller) Add(answer Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered[answer.Minion] {
		c.answered[answer.Minion] = true
		c.answers = append(c.answers, answer)
	}
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// News gets a value after each answer.
func (c *Caller) News() <-chan struct{} { return c.news }

// AnswersAfter returns a copy of the answers but the first n, in the order in which they came.
func (c *Caller) AnswersAfter(n int) []Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.answers[min(n, len(c.answers)):])
}

// Silent lists the minions that the master named, and that have not answered.
func (c *Caller) Silent() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.Published.Minions), func(id string) bool { return c.answered[id] })
}

// Registry finds a job's caller. Most jobs have none. It is safe for concurrent use.
type Registry struct{ byJob sync.Map }

// Add begins to collect answers for the caller's job.
func (r *Registry) Add(c *Caller) { r.byJob.Store(c.Job, c) }

// Remove ends that.
func (r *Registry) Remove(c *Caller) { r.byJob.Delete(c.Job) }

// Of returns the job's caller, or nil.
func (r *Registry) Of(job string) *Caller {
	found, _ := r.byJob.Load(job)
	c, _ := found.(*Caller)
	return c
}
