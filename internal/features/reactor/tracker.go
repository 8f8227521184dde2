package reactor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// maxEventBytes bounds the data of an event that a reaction keeps.
const maxEventBytes = 64 << 10

// tracker is the loop's own state.
type tracker struct {
	*loop
	ctx context.Context

	// records holds the open reactions by id, and the ended ones that are still in use.
	records, byCause, byTrace map[string]*Record
	dirty                     []*Record
	isDirty                   map[*Record]bool
	// behind means that streams have yet to be told of skipped events.
	behind        bool
	commitFailing bool

	state     *State
	stateRead time.Time
	verifier  verifier
	deaf      bool

	blindAt, lastTrace, lastSweep, lastRefusal time.Time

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
			since: l.made, nonces: map[string]time.Time{},
			readKey: l.master.ReactorKey,
		},
	}
}

// fromMinion goes by the command, such as _minion_event or _return, that the master adds.
func fromMinion(e salt.Event) bool { return strings.HasPrefix(e.Data.Str("cmd"), "_") }

// causeKey names an event. The master stamps each to the microsecond, also those of minions.
func causeKey(tag, stamp string) string { return stamp + " " + tag }

func (t *tracker) refresh(now time.Time) {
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

func (t *tracker) hear(e salt.Event, masked value.Map) {
	if strings.HasPrefix(e.Tag, tracePrefix) {
		t.hearTrace(e)
		return
	}
	t.refresh(time.Now())
	if len(t.guesses) > 0 {
		t.guessCause(e)
	}
	if e.Data.Str("user") == reactorUser {
		return
	}
	rules, r := t.state.match(e.Tag), t.firedAs(e)
	if r == nil && len(rules) == 0 {
		return
	}
	if r == nil {
		r = t.begin(e.Tag, e.Received)
	}
	r.Rules, r.Mode, r.Engine, r.Lost = rules, t.state.Mode, t.state.Engine, nil
	r.Cause, r.Complete, r.blind = causeKey(e.Tag, e.Data.Str("_stamp")), len(rules) == 0, false
	if fromMinion(e) {
		r.Minion = e.Data.Str("id")
	}
	if e.Size <= maxEventBytes {
		r.Event, r.EventOmitted, r.masker = value.JSON(masked), false, redact.New("", nil, e.Data)
	}
	if r.Mode != Traced && !r.Complete {
		t.startGuess(r, e)
	}
	t.touch(r)
}

// firedAs returns the reaction that waits for this very event, or nil.
func (t *tracker) firedAs(e salt.Event) *Record {
	id := e.Data.Map(markKey).Str("reaction")
	if id == "" || fromMinion(e) {
		return nil
	}
	if r := t.find(id); r != nil && r.Cause == "" && r.Tag == e.Tag {
		return r
	}
	return nil
}

func newRecord(master, tag string, state *State, at time.Time) *Record {
	return &Record{Engine: state.Engine, Reaction: Reaction{
		ID: NewID(), Master: master, Tag: tag, Event: json.RawMessage("{}"), EventOmitted: true,
		Mode: state.Mode, Status: diagnose.Pending, Rules: state.match(tag), CreatedAt: moment(at),
	}}
}

func (t *tracker) begin(tag string, at time.Time) *Record {
	return newRecord(t.master.Name(), tag, t.state, at)
}

func (t *tracker) find(id string) *Record {
	if r := t.records[id]; r != nil {
		return r
	}
	return t.load(Query{ID: id})
}

// load returns the newest stored record that fits, as it is in memory if it is there, or nil.
func (t *tracker) load(q Query) *Record {
	q.Limit = 1
	found, err := t.Store.Reactions(t.ctx, q)
	if err != nil {
		t.Log.Error("cannot read a reaction", "error", err)
	}
	if len(found) == 0 || t.loopOf(found[0].Master) != t.loop { // a master speaks only for its own
		return nil
	}
	if r := t.records[found[0].ID]; r != nil {
		return r
	}
	return &found[0]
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

// touch notes that a record's facts have changed.
func (t *tracker) touch(r *Record) {
	t.remember(r)
	if !t.isDirty[r] {
		t.isDirty[r], t.dirty = true, append(t.dirty, r)
	}
}

func (t *tracker) jobChanged(job jobs.Job) {
	r := t.find(job.Reaction.ID)
	if r == nil {
		return
	}
	if i := slices.IndexFunc(r.Calls, func(c Call) bool { return c.JID == *job.JID }); i >= 0 {
		r.Calls[i].Job, r.Calls[i].Outcome = job.ID, outcomeOf(job)
		// The engine writes of its shutdown before it ends its calls, and may itself be slow to go.
		if job.Error != nil && job.Error.Code == diagnose.ProcessDied && r.Mode == Traced {
			t.takeCuts(r, t.master.ReactorCuts())
		}
	}
	t.touch(r) // A child job is news to clients too.
}

func (t *tracker) link(heard bool, now time.Time) {
	if !heard || t.deaf {
		t.goBlind(now)
	}
	t.deaf = !heard
}

func (t *tracker) goBlind(now time.Time) {
	t.blindAt = now
	for _, r := range t.records {
		r.blind = r.blind || !r.Ended
	}
}

// commit stores what has changed, and only then tells streams and waiters. After a failure
// the changes stay for the next try.
func (t *tracker) commit(now time.Time) {
	if len(t.dirty) == 0 && !t.behind {
		return
	}
	snapshots := make([]Record, len(t.dirty))
	for i, r := range t.dirty {
		t.judge(r, now)
		r.Revision++
		snapshots[i] = r.snapshot()
	}
	if err := t.save(snapshots); err != nil {
		if !t.commitFailing {
			t.Log.Error("cannot store reactions; trying again", "error", err)
		}
		t.commitFailing = true
		return
	}
	t.dirty, t.commitFailing, t.behind = nil, false, false
	clear(t.isDirty)
	for i := range snapshots {
		t.waiters.wake(snapshots[i].ID)
	}
}

// save stores changed records, with the events that tell of them.
func (t *tracker) save(records []Record) error {
	news := make([]events.Event, len(records))
	for i := range records {
		r := &records[i]
		news[i] = events.Event{Type: events.TypeReaction, Tag: r.Tag, Master: r.Master, Subject: &audience{t.Service, r}, SubjectBytes: len(r.Event) + 512*(1+len(r.Calls))}
	}
	if t.behind {
		news = append(news, events.Gap(events.GapOverload, "Reactions were lost: the bus brought more than the gateway could follow."))
	}
	return t.Store.CommitReactions(t.ctx, records, news)
}
