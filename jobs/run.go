package jobs

import (
	"cmp"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"saltgate/internal/diagnose"
	"saltgate/internal/redact"
)

// run is a job in the loop's memory. It stays for a while after it has ended, and
// is loaded again if a late return comes.
type run struct {
	Record
	access *access
	masker *redact.Masker
	plan   diagnose.Job
	units  map[string]*unit
	order  []*unit

	// submitting is open while the request to the master is in flight, and nil after.
	submitting chan struct{}
	// done is closed once the job's end is committed.
	done chan struct{}
	// holdUntil keeps the job open for minions that a syndic has yet to name.
	holdUntil time.Time
	// queues means that the job is a state run that waits its turn.
	queues bool

	stored    bool // it has been committed before
	announced bool // job.started has been sent
	touched   bool // it is in tracker.touched
	lastTouch time.Time
	updated   []*unit // changed since the last commit, in a way that only job.updated tells
	restated  bool    // the job itself changed in such a way
	unsaved   []*unit
	cacheBusy bool // a look-up in the job cache is in flight
}

// unit is one minion's share of a run, or the whole of a runner or wheel.
type unit struct {
	Minion // whole, even for a sensitive job; without Result and Output
	run    *run
	facts  diagnose.Facts

	extra, returned bool
	// held keeps the verdict back until a look-up has answered.
	held bool
	// result is JSON that has yet to be committed.
	result    []byte
	isUnsaved bool
	// wantsCache asks for a look in the job cache, and cacheChecked is when the last one began.
	wantsCache   bool
	cacheChecked time.Time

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
	request := rec.Job.Request
	r.plan = diagnose.Job{
		Client:         rec.Job.Client,
		Function:       rec.Job.Function,
		StallAfter:     time.Duration(request.StallAfter),
		ConnectTimeout: time.Duration(request.ConnectTimeout),
	}
	queue := request.Kwargs.Get("queue")
	r.queues = diagnose.IsStateFunction(rec.Job.Function) && queue != nil && queue != false
	return r
}

// foreignPatience stands in for the deadline that a job from outside lacks.
const foreignPatience = 24 * time.Hour

// schedule fixes the run's clock from the time at which the master took it.
func (r *run) schedule(published time.Time, s Settings) {
	r.Job.StartedAt = moment(published)
	r.plan.Published = published
	r.plan.Deadline = published.Add(cmp.Or(time.Duration(r.Job.Request.Timeout), foreignPatience))
	r.plan.StallAfter = cmp.Or(r.plan.StallAfter, s.StallAfter)
	r.plan.ConnectTimeout = cmp.Or(r.plan.ConnectTimeout, s.ConnectTimeout)
	r.plan.Unwatched = !s.LivenessProbes
	if r.Job.Request.Timeout != 0 {
		r.Job.Deadline = moment(r.plan.Deadline)
	}
}

func (r *run) local() bool { return r.Job.Client == ClientLocal }

func (r *run) jid() string { return r.plan.JID }

// active reports whether the loop still has work to do for the run.
func (r *run) active() bool { return !r.Job.Ended || r.stopping() }

func (r *run) stopping() bool {
	return slices.ContainsFunc(r.order, func(u *unit) bool { return u.stopper != nil })
}

// awaited reports whether a return could still come that would replace the verdict.
func (u *unit) awaited() bool {
	return !u.returned && u.Status != diagnose.Canceled && (u.Error == nil || u.Error.Executed != diagnose.No || u.MayBeRunning)
}

// moment is a time as the API shows it.
func moment(t time.Time) *time.Time { return new(t.UTC().Truncate(time.Microsecond)) }

func compareUnits(a, b *unit) int { return cmp.Compare(a.ID, b.ID) }
