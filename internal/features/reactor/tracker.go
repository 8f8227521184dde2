package reactor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// maxEventBytes bounds the data of an event that a reaction keeps.
const maxEventBytes = 64 << 10

// tracker is the state of a loop. Only the loop's goroutine touches it.
type tracker struct {
	*loop
	ctx context.Context

	// records holds the open reactions by id, and the ended ones that are still in use.
	records, byCause, byTrace map[string]*Record
	dirty                     []*Record
	isDirty                   map[*Record]bool
	// gapPending means that streams have yet to be told of skipped events.
	gapPending bool
	// commitFailedAt is zero unless the last commit failed.
	commitFailedAt time.Time
	readOutage     retry.Outage

	state        *State
	stateRead    time.Time
	verifier     verifier
	disconnected bool

	missedAt, lastTrace, lastSweep, lastBadTrace time.Time

	// These serve a stock master.
	guesses   []*Record // oldest first
	linked    *lru.Cache[string, struct{}]
	slots     map[string][]slot
	slotsRead time.Time
}

func newTracker(ctx context.Context, l *loop) *tracker {
	linked, _ := lru.New[string, struct{}](1 << 14) // fails only for a size below one
	return &tracker{
		loop: l, ctx: ctx, linked: linked, state: l.current.Load(), isDirty: map[*Record]bool{},
		records: map[string]*Record{}, byCause: map[string]*Record{}, byTrace: map[string]*Record{},
		verifier: verifier{
			since: l.createdAt, nonces: map[string]time.Time{},
			readKey: l.master.ReactorKey,
		},
	}
}

// fromMinion goes by the command, such as _minion_event or _return, that the master adds.
func fromMinion(e salt.Event) bool { return strings.HasPrefix(e.Data.Str("cmd"), "_") }

// causeKey names an event. The master stamps each to the microsecond, also those of minions.
func causeKey(tag, stamp string) string { return stamp + " " + tag }

func (t *tracker) refreshState(now time.Time) {
	if now.Sub(t.stateRead) < tickInterval/2 {
		return
	}
	state := t.master.ReactorState()
	if state.Mode != t.state.Mode {
		t.Log.Info("the reactor's mode has changed", "mode", state.Mode, "reason", state.Reason)
	}
	t.state, t.stateRead = &state, now
	t.current.Store(&state)
}

func (t *tracker) handleEvent(e salt.Event, masked value.Map) {
	if strings.HasPrefix(e.Tag, tracePrefix) {
		t.handleTrace(e)
		return
	}
	t.refreshState(time.Now())
	if len(t.guesses) > 0 {
		t.guessCause(e)
	}
	if e.Data.Str("user") == reactorUser {
		return
	}
	r, err := t.firedReaction(e)
	if err != nil {
		return
	}
	rules := t.state.match(e.Tag)
	if r == nil && len(rules) > 0 {
		r = t.begin(e.Tag, e.Received)
	}
	if r == nil {
		return
	}
	r.Rules, r.Mode, r.Engine, r.Lost = rules, t.state.Mode, t.state.Engine, nil
	r.Cause = causeKey(e.Tag, e.Data.Str("_stamp"))
	r.Complete = len(rules) == 0
	r.missedEvents = false
	if fromMinion(e) {
		r.Minion = e.Data.Str("id")
	}
	if e.Size <= maxEventBytes {
		r.Event, r.EventOmitted = value.JSON(masked), false
		r.masker = redact.New("", nil, e.Data)
	}
	if r.Mode != Traced && !r.Complete {
		t.startGuess(r, e)
	}
	t.markDirty(r)
}

// firedReaction returns the reaction that waits for this very event, or nil.
func (t *tracker) firedReaction(e salt.Event) (*Record, error) {
	id := e.Data.Map(markKey).Str("reaction")
	if id == "" || fromMinion(e) {
		return nil, nil
	}
	r, err := t.find(id)
	if r == nil || r.Cause != "" || r.Tag != e.Tag {
		return nil, err
	}
	return r, nil
}

func newRecord(master, tag string, state *State, at time.Time) *Record {
	return &Record{Engine: state.Engine, Reaction: Reaction{
		ID: NewID(), Master: master, Tag: tag, Event: json.RawMessage("{}"), EventOmitted: true,
		Mode: state.Mode, Status: diagnose.Pending, Rules: state.match(tag), CreatedAt: storedTime(at),
	}}
}

// begin returns a new record, or nil if too many wait for the store.
func (t *tracker) begin(tag string, at time.Time) *Record {
	if t.hasRoom() {
		return newRecord(t.master.Name(), tag, t.state, at)
	}
	t.gapPending = true
	if t.state.Mode != Traced { // or this event's jobs would be taken for another's
		t.skipped.Store(true)
	}
	return nil
}

// find returns the record with an id, or nil.
func (t *tracker) find(id string) (*Record, error) {
	if r := t.records[id]; r != nil {
		return r, nil
	}
	return t.load(Query{ID: id})
}

// load returns the newest stored record that fits, as it is in memory if it is there, or nil.
// It logs its error. The caller must then skip its event, which counts as missed.
func (t *tracker) load(q Query) (*Record, error) {
	q.Limit = 1
	found, err := t.Store.Reactions(t.ctx, q)
	if t.readOutage.Began(err) {
		t.Log.Error("cannot read a reaction", "error", err)
	}
	if err != nil {
		t.skipped.Store(true)
		return nil, err
	}
	if len(found) == 0 || t.loopOf(found[0].Master) != t.loop { // a master speaks only for its own
		return nil, nil
	}
	if r := t.records[found[0].ID]; r != nil {
		return r, nil
	}
	return &found[0], nil
}

func (t *tracker) remember(r *Record) {
	t.records[r.ID] = r
	if r.Cause != "" {
		t.byCause[r.Cause] = r
	}
	if r.Trace != "" {
		t.byTrace[r.Trace] = r
	}
}

// release drops an ended record from memory, unless something still points to it.
func (t *tracker) release(r *Record) {
	if t.isDirty[r] || r.guess != nil && slices.Contains(t.guesses, r) {
		return
	}
	delete(t.records, r.ID)
	delete(t.byTrace, r.Trace)
	if t.byCause[r.Cause] == r {
		delete(t.byCause, r.Cause)
	}
}

func (t *tracker) jobChanged(job jobs.Job) {
	r, _ := t.find(job.Reaction.ID) // after an error, a sweep reads the job
	if r == nil {
		return
	}
	if i := slices.IndexFunc(r.Calls, func(c Call) bool { return c.JID == *job.JID }); i >= 0 {
		r.Calls[i].Job, r.Calls[i].Outcome = job.ID, outcomeOf(job)
		// The engine writes of its shutdown before it ends its calls, and may itself be slow to go.
		if job.Error != nil && job.Error.Code == diagnose.ProcessDied && r.Mode == Traced {
			t.applyCuts(r, t.master.ReactorCuts())
		}
	}
	t.markDirty(r) // Clients are told of a child job too.
}

func (t *tracker) setConnected(connected bool, now time.Time) {
	if !connected || t.disconnected {
		t.markMissedEvents(now)
	}
	t.disconnected = !connected
}

// markMissedEvents notes that the open reactions may lack events from before now.
func (t *tracker) markMissedEvents(now time.Time) {
	t.missedAt = now
	for _, r := range t.records {
		r.missedEvents = r.missedEvents || !r.Ended
	}
}
