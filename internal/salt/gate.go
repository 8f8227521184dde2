package salt

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/internal/salt/channel"
)

const (
	maxHeldBytes  = 64 << 20
	knownJIDs     = 1 << 14
	maxUnanswered = 64
)

// pendingRequest is a request that was sent and will start a job.
type pendingRequest struct {
	family   string
	function string // as events name it
	user     string // as events name it; needed of hidden requests only

	// hidden takes the job's "new" and "ret" in place of the listener. It is nil for a user's job.
	hidden    chan Event
	abandoned time.Time
}

// heldJob is the events of a jid that may turn out to be ours.
type heldJob struct {
	jid, family    string
	function, user string // empty until an event tells
	candidates     []*pendingRequest
	events         []Event
}

// gate is the only caller of the listener. A job's events often beat the reply
// that names its jid, so the gate holds back those that may belong to a request
// in flight. A hold ends with those requests, at [channel.ReplyTimeout] at the latest.
type gate struct {
	log *slog.Logger

	mu         sync.Mutex // guards the rest, and is held while the listener runs
	listener   Listener
	pending    []*pendingRequest
	unanswered []*pendingRequest // hidden requests that got no reply, and whose job has not shown yet
	held       []*heldJob        // oldest first
	heldByJID  map[string]*heldJob
	heldBytes  int
	known      *simplelru.LRU[string, chan Event] // jids that need no hold, with pendingRequest.hidden
}

func newGate(log *slog.Logger) *gate {
	known, _ := simplelru.NewLRU[string, chan Event](knownJIDs, nil) // fails only for a size below one
	return &gate{log: log, known: known, heldByJID: map[string]*heldJob{}}
}

func (g *gate) listen(l Listener) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listener = l
}

func (g *gate) notify(call func(Listener)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		call(g.listener)
	}
}

// pass delivers, holds or hides an event.
func (g *gate) pass(event Event) {
	tag := ParseTag(event.Tag)
	if tag.isDuplicate() {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if hidden, known := g.known.Get(tag.JID); known || tag.JID == "" {
		g.deliverLocked(event, hidden)
		return
	}
	job := g.heldByJID[tag.JID]
	if job == nil {
		// Only a request that is in flight by now can have caused this event.
		job = &heldJob{jid: tag.JID, family: tag.Family, candidates: slices.Clone(g.pending)}
		g.held, g.heldByJID[job.jid] = append(g.held, job), job
	}
	job.add(tag, event)
	g.heldBytes += event.Size
	if len(job.candidates) == 0 {
		g.releaseUnclaimedLocked(job)
	}
	for g.heldBytes > maxHeldBytes {
		g.log.Warn("too many events await the master's reply; passing on those of one job early", "jid", g.held[0].jid)
		g.releaseUnclaimedLocked(g.held[0])
	}
}

func (j *heldJob) add(tag Tag, event Event) {
	j.events = append(j.events, event)
	if j.function == "" && tag.Family == j.family && (tag.Kind == "new" || tag.Kind == "publish" || tag.Kind == "ret") {
		j.function, j.user = event.Data.Str("fun"), event.Data.Str("user")
	}
	j.candidates = slices.DeleteFunc(j.candidates, func(req *pendingRequest) bool {
		return req.family != j.family || j.function != "" && req.function != j.function
	})
}

// begin notes a request just before it is sent.
func (g *gate) begin(req *pendingRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending = append(g.pending, req)
}

// accept ends a request that started the job jid.
func (g *gate) accept(req *pendingRequest, jid string, accepted func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	accepted()
	g.known.Add(jid, req.hidden)
	if job := g.heldByJID[jid]; job != nil {
		g.releaseLocked(job, req.hidden)
	}
	g.endLocked(req)
}

// abandon ends a request without a jid. If it may have run, its events may yet come.
func (g *gate) abandon(req *pendingRequest, mayHaveRun bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if req.hidden != nil && mayHaveRun && len(g.unanswered) < maxUnanswered {
		req.abandoned = time.Now()
		g.unanswered = append(g.unanswered, req)
	}
	g.endLocked(req)
}

func (g *gate) endLocked(req *pendingRequest) {
	isThis := func(other *pendingRequest) bool { return other == req }
	g.pending = slices.DeleteFunc(g.pending, isThis)
	for _, job := range slices.Clone(g.held) {
		job.candidates = slices.DeleteFunc(job.candidates, isThis)
		if len(job.candidates) == 0 {
			g.releaseUnclaimedLocked(job)
		}
	}
}

// releaseUnclaimedLocked delivers a job that no reply named, unless it looks
// just like a hidden request whose reply never came.
func (g *gate) releaseUnclaimedLocked(job *heldJob) {
	g.unanswered = slices.DeleteFunc(g.unanswered, func(req *pendingRequest) bool { return time.Since(req.abandoned) > channel.ReplyTimeout })
	var hidden chan Event
	if i := slices.IndexFunc(g.unanswered, func(req *pendingRequest) bool {
		return req.family == job.family && req.function == job.function && req.user == job.user
	}); i >= 0 {
		hidden = g.unanswered[i].hidden
		g.unanswered = slices.Delete(g.unanswered, i, i+1)
	}
	g.known.Add(job.jid, hidden)
	g.releaseLocked(job, hidden)
}

func (g *gate) releaseLocked(job *heldJob, hidden chan Event) {
	g.held = slices.DeleteFunc(g.held, func(other *heldJob) bool { return other == job })
	delete(g.heldByJID, job.jid)
	for _, event := range job.events {
		g.heldBytes -= event.Size
		g.deliverLocked(event, hidden)
	}
}

func (g *gate) deliverLocked(event Event, hidden chan Event) {
	if hidden == nil {
		if g.listener != nil {
			g.listener.Event(event)
		}
		return
	}
	if tag := ParseTag(event.Tag); tag.Family != "job" && (tag.Kind == "new" || tag.Kind == "ret") {
		select {
		case hidden <- event:
		default:
		}
	}
}
