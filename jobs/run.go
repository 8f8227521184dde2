package jobs

import (
	"cmp"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
)

// run is a job in the loop's memory. It stays for a while after it has ended, and
// is loaded again if a late return comes.
type run struct {
	Record
	access *access
	masker *redact.Masker
	// plan is the first of the publishes, which are by number.
	plan      *publish
	publishes map[int]*publish
	units     map[string]*unit
	order     []*unit
	tally     tally

	// submitting is open while the request to the master is in flight, and nil after.
	submitting chan struct{}
	// done is closed once the job's end is committed.
	done chan struct{}
	// queues means that the job is a state run that waits its turn.
	queues bool

	looks  int  // into the job cache, in flight
	stored bool // it has been committed before
	// These are for a staged job.
	dispatching, paused bool
	retryAt             time.Time

	announced bool // job.started has been sent
	touched   bool // it is in tracker.touched
	lastTouch time.Time
	updated   []*unit // changed since the last commit, in a way that only job.updated tells
	restated  bool    // the job itself changed in such a way
	unsaved   []*unit
}

// unit is one minion's share of a run, or the whole of a runner or wheel.
type unit struct {
	Minion // whole, even for a sensitive job; without Result and Output
	run    *run
	// plan is the publish that went to this minion. It is nil while a staged job has yet to send one.
	plan  *publish
	facts diagnose.Facts
	// counted is the unit as the run's tally has it, or zero.
	counted brief

	extra, returned bool
	// held keeps the verdict back until a look-up has answered.
	held bool
	// unclaimed marks a listed minion that the master has no key for, and a syndic may yet name.
	unclaimed bool
	// result is JSON that has yet to be committed.
	result    []byte
	isUnsaved bool
	// wantsCache asks for a look in the job cache, and cacheChecked is when the last one began.
	wantsCache   bool
	cacheChecked time.Time
	// cachedAt is when the master got a return that was read from its job cache, if that is known.
	cachedAt time.Time

	// minionJID is the jid that the minion knows a salt-call by.
	minionJID string
	lastState int // the number of the last state that reported, plus 1
	watch     watch
	stopper   *stopper
	reports   *reports
}

func newID() string { return "j_" + ulid.Make().String() }

// newRun builds a run around a record, with no units yet.
func newRun(rec Record, masker *redact.Masker) *run {
	r := &run{Record: rec, access: newAccess(&rec), masker: masker, units: map[string]*unit{}, done: make(chan struct{})}
	r.publishes = map[int]*publish{}
	r.plan = r.publishNumbered(0)
	queue := rec.Job.Request.Kwargs.Get("queue")
	r.queues = diagnose.IsStateFunction(rec.Job.Function) && queue != nil && queue != false
	return r
}

func (r *run) local() bool { return r.Job.Client == ClientLocal }

func (r *run) jid() string { return r.plan.JID }

func (u *unit) jid() string {
	if u.plan == nil {
		return ""
	}
	return u.plan.JID
}

// sent reports whether the master has answered for this minion, or has been given up on.
func (u *unit) sent() bool { return u.plan != nil && !u.plan.Published.IsZero() }

// active reports whether the loop still has work to do for the run.
func (r *run) active() bool { return !r.Job.Ended || r.stopping() }

func (r *run) stopping() bool {
	return slices.ContainsFunc(r.order, func(u *unit) bool { return u.stopper != nil })
}

// awaited reports whether a return could still come that would replace the verdict.
func (u *unit) awaited() bool {
	return u.plan != nil && !u.returned && u.Status != diagnose.Canceled && (u.Error == nil || u.Error.Executed != diagnose.No || u.MayBeRunning)
}

// moment is a time as the API shows it.
func moment(t time.Time) *time.Time { return new(t.UTC().Truncate(time.Microsecond)) }

func compareUnits(a, b *unit) int { return cmp.Compare(a.ID, b.ID) }
