package jobs

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
)

const (
	// lingerTime is how long an ended run stays in memory for stragglers.
	lingerTime = 20 * time.Second
	// cacheFreshness is how old a look in the job cache may be to back a verdict.
	cacheFreshness = 3 * time.Second
	// behindBacklog is the queue at which silence may only mean that we have yet to read the answer.
	behindBacklog  = 500
	backgroundTime = 30 * time.Second
)

// tracker is the state of the loop. Only the loop's goroutine touches it.
type tracker struct {
	*Service
	ctx     context.Context // ends with the loop
	workers sync.WaitGroup

	runs  map[string]*run // by id
	byJID map[string]*run
	byKey map[ownedKey]*run
	// departed are the masters of stored jobs that the config no longer lists.
	departed map[string]*link
	// unconfirmedRuns are ours that have no jid yet, by id.
	unconfirmedRuns map[string]*run
	active          map[*run]struct{}
	// open lists, by minion, the units that have no verdict yet.
	open map[string][]*unit
	// strangers are jids that the store is known not to have.
	strangers *lru.Cache[string, struct{}]
	// calls joins the jid that a salt-call has on its minion to the master's.
	calls *lru.Cache[callKey, call]
	// logFiles are the minions' log files, as they said since their last start.
	logFiles *lru.Cache[string, string]
	// hints are what the reactor has told of jids.
	hints *lru.Cache[hintKey, hint]
	// orchestrations are found by the jid in the tags of their steps.
	orchestrations map[string]*run
	// cacheTurns bounds the looks into the master's job cache that run at once.
	cacheTurns chan struct{}
	lastSweep  time.Time

	scratch scratch

	touched     []*run
	unsaved     map[*run]struct{}
	deleted     []string
	outbox      []events.Event
	outboxData  []byte // holds the Data of most of those
	told        []Job  // for the observer, with the outbox
	afterCommit []func(error)
	storeFailed time.Time // of the last commit, if it failed
}

type ownedKey struct{ owner, key string }

func newTracker(s *Service) *tracker {
	strangers, _ := lru.New[string, struct{}](4096) // fails only for a size below 1
	calls, _ := lru.New[callKey, call](4096)
	hints, _ := lru.New[hintKey, hint](16384)
	logFiles, _ := lru.New[string, string](16384)
	return &tracker{
		unconfirmedRuns: map[string]*run{}, logFiles: logFiles, hints: hints, orchestrations: map[string]*run{}, calls: calls, cacheTurns: make(chan struct{}, 2),
		Service: s, runs: map[string]*run{}, byJID: map[string]*run{}, byKey: map[ownedKey]*run{},
		active: map[*run]struct{}{}, open: map[string][]*unit{}, unsaved: map[*run]struct{}{},
		strangers: strangers, departed: map[string]*link{},
	}
}

// background does slow work outside the loop, then runs what it returns inside.
func (t *tracker) background(work func(ctx context.Context) func()) {
	if t.ctx.Err() != nil {
		return
	}
	t.workers.Go(func() {
		ctx, cancel := context.WithTimeout(t.ctx, backgroundTime)
		defer cancel()
		if then := work(ctx); t.ctx.Err() == nil {
			t.inbox.post(func(*tracker) { then() })
		}
	})
}

// tick lets time pass: it judges what is open and sends the probes that are due.
func (t *tracker) tick(now time.Time) {
	if t.inbox.backlog() < behindBacklog {
		for r := range t.active {
			t.advance(r, now)
		}
		for _, l := range t.links {
			t.sendProbes(l, now)
		}
	}
	if now.Sub(t.lastSweep) >= time.Second {
		t.lastSweep = now
		for _, l := range t.links {
			l.prober.expire(now)
		}
		for _, r := range t.runs {
			if _, unsaved := t.unsaved[r]; now.Sub(r.lastTouch) > lingerTime && !unsaved && !r.touched && r.looks == 0 && !r.active() {
				t.forget(r)
			}
		}
	}
}

func (t *tracker) advance(r *run, now time.Time) {
	if r.submitting != nil {
		return
	}
	for p := range r.atOnce {
		if !p.holdUntil.IsZero() && now.After(p.holdUntil) {
			p.holdUntil = time.Time{}
			t.giveUpOnSyndics(p)
			t.touch(r)
		}
	}
	for _, u := range r.order {
		if !u.sent() {
			continue
		}
		if u.stopper != nil {
			t.planStop(u, now)
		}
		t.judge(u, now)
		if !u.Status.Ended() && u.stopper == nil {
			t.planProbes(u, now)
		}
	}
	t.consultCache(r)
	if r.Staged && !r.Job.Ended {
		t.advanceStaged(r, now)
	}
}

func (t *tracker) remember(r *run) {
	r.lastTouch = time.Now()
	t.runs[r.Job.ID] = r
	if r.jid() != "" && !r.Staged && !r.awaitsMaster() {
		delete(t.unconfirmedRuns, r.Job.ID)
	} else if r.Owner != "" {
		t.unconfirmedRuns[r.Job.ID] = r
	}
	if stepsJID := cmp.Or(r.StepsJID, r.jid()); r.orchestrates() && stepsJID != "" && t.orchestrations[stepsJID] == nil {
		t.orchestrations[stepsJID] = r
	}
	if r.Key != "" {
		t.byKey[ownedKey{r.Owner, r.Key}] = r
	}
	if !r.Job.Ended {
		t.active[r] = struct{}{}
	}
}

func (t *tracker) forget(r *run) {
	delete(t.runs, r.Job.ID)
	for _, p := range r.publishes {
		if t.byJID[p.JID] == r {
			delete(t.byJID, p.JID)
		}
		if p.JID != "" && p.link.publishes[p.JID] == p {
			delete(p.link.publishes, p.JID)
		}
	}
	delete(t.active, r)
	delete(t.unconfirmedRuns, r.Job.ID)
	if stepsJID := cmp.Or(r.StepsJID, r.jid()); t.orchestrations[stepsJID] == r {
		delete(t.orchestrations, stepsJID)
	}
	if key := (ownedKey{r.Owner, r.Key}); t.byKey[key] == r {
		delete(t.byKey, key)
	}
}

// touch marks a run as changed.
func (t *tracker) touch(r *run) {
	if !r.touched {
		r.touched = true
		t.touched = append(t.touched, r)
	}
}

// save marks a unit as changed.
func (t *tracker) save(u *unit) {
	if !u.isUnsaved {
		u.isUnsaved = true
		u.run.unsaved = append(u.run.unsaved, u)
	}
	t.touch(u.run)
}

// restate saves a change to a unit that has ended, and tells of it in job.updated.
func (t *tracker) restate(u *unit) {
	if r := u.run; len(r.updated) == 0 || r.updated[len(r.updated)-1] != u {
		r.updated = append(r.updated, u)
	}
	t.save(u)
}

// restateJob saves a change to the job itself, and tells of it in job.updated.
func (t *tracker) restateJob(r *run) {
	r.restated = true
	t.touch(r)
}

// addUnit gives a run one more minion, which is pending.
func (t *tracker) addUnit(r *run, p *publish, minion string) *unit {
	u := &unit{Minion: Minion{ID: minion, Master: p.link.name, Status: diagnose.Pending}, run: r, plan: p, facts: diagnose.Facts{Minion: minion}}
	t.attach(u)
	t.save(u)
	return u
}

func (t *tracker) attach(u *unit) {
	u.run.units[u.ID] = u
	u.run.order = append(u.run.order, u)
	if u.ID != "" && !u.Status.Ended() {
		t.open[u.ID] = append(t.open[u.ID], u)
	}
}

func (t *tracker) close(u *unit) {
	if open := t.open[u.ID]; len(open) == 1 && open[0] == u {
		delete(t.open, u.ID)
		return
	}
	// A copy, because callers may be ranging over the old list.
	rest := slices.DeleteFunc(slices.Clone(t.open[u.ID]), func(other *unit) bool { return other == u })
	if t.open[u.ID] = rest; len(rest) == 0 {
		delete(t.open, u.ID)
	}
}

// openOn yields a minion's open units that were sent through a master. That one of its masters
// hears it says nothing of what another does.
func (t *tracker) openOn(l *link, minion string) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, u := range t.open[minion] {
			if u.plan != nil && u.plan.link == l && !yield(u) {
				return
			}
		}
	}
}
