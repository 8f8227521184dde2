package bus

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/value"
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

// This file finds out whether another gateway has marked a job as sensitive. The announcement has
// the arguments, but only the job cache and later events have the mark. So the first events of a
// job that the history lacks are held until one of those has told.

const (
	// markWait is how long an announcement is held at most. The master stores a job just after it announces it.
	markWait = 2 * time.Second
	// firstMarkPause doubles with each look in the job cache.
	firstMarkPause = 5 * time.Millisecond

	// Past these bounds, events go on without the answer.
	maxHeldJobs  = 1000
	maxHeldBytes = 32 << 20

	maxRememberedMarks = 4096
)

// sensitivity is what a job's metadata says.
type sensitivity int

const (
	markUnread sensitivity = iota
	notSensitive
	markedSensitive
)

func sensitivityOf(metadata value.Map) sensitivity {
	if jobs.MarkedSensitive(metadata) {
		return markedSensitive
	}
	return notSensitive
}

// marks holds, by jid, what was found out, and the events that wait for it.
type marks struct {
	found     *lru.Cache[string, sensitivity]
	held      map[string]*heldJob
	heldBytes int
}

type heldJob struct {
	events      []*event
	stopLooking context.CancelFunc
}

func newMarks() marks {
	found, _ := lru.New[string, sensitivity](maxRememberedMarks) // fails only for a size below 1
	return marks{found: found, held: map[string]*heldJob{}}
}

func (m *marks) of(jid string) sensitivity {
	found, _ := m.found.Get(jid)
	return found
}

// repeatsMetadata reports the copy of a publish that Salt 3008 fires, and a return straight from
// a minion. One that a syndic passes on has lost it.
func (e *event) repeatsMetadata() bool {
	return e.genuine && (e.tag.Kind == "publish" || e.tag.Kind == "ret" && e.Data.Str("cmd") == cmdReturn)
}

// holdForMark takes an event that must wait for its job's mark. It fails as [Handler.handle] does.
func (h *Handler) holdForMark(e *event) (taken bool, err error) {
	jid := e.jid()
	held := h.marks.held[jid]
	if held == nil {
		if !h.mayHaveUnreadMark(e) {
			return false, nil
		}
		if job, err := h.Table.LoadByJID(h.conn, jid); job != nil || err != nil {
			return false, err
		}
		held = h.lookForMark(jid, e.tag.Kind == "new")
	}
	held.events = append(held.events, e)
	h.marks.heldBytes += e.Size
	switch {
	case e.repeatsMetadata():
		h.release(jid, sensitivityOf(e.Data.Map("metadata")))
	case len(h.marks.held) > maxHeldJobs || h.marks.heldBytes > maxHeldBytes:
		h.release(jid, markUnread)
	}
	return true, nil
}

func (h *Handler) mayHaveUnreadMark(e *event) bool {
	if e.tag.Family != "job" || e.tag.JID == "" || !e.genuine || e.repeatsMetadata() {
		return false
	}
	if e.tag.Kind == "minions" { // which comes before the announcement, and has only their ids
		return false
	}
	// Salt's clients send find_job all the time, and its argument is only a jid.
	return e.Data.Str("fun") != jobs.FindJob && !h.marks.found.Contains(e.tag.JID) && h.Table.ByStepsJID(e.tag.JID) == nil
}

// lookForMark begins to hold a job's events. Only a job that has just been announced is looked for more than once.
func (h *Handler) lookForMark(jid string, justAnnounced bool) *heldJob {
	ctx, cancel := context.WithTimeout(h.Table.Loop.Context(), markWait)
	held := &heldJob{stopLooking: cancel}
	h.marks.held[jid] = held
	h.Table.Loop.Background(func(context.Context) func() {
		found := readMark(ctx, h.conn, jid)
		for pause := firstMarkPause; found == markUnread && justAnnounced && ctx.Err() == nil; pause *= 2 {
			retry.Sleep(ctx, min(pause, markWait/10))
			found = readMark(ctx, h.conn, jid)
		}
		return func() {
			if h.marks.held[jid] == held {
				h.release(jid, found)
			}
		}
	})
	return held
}

func readMark(ctx context.Context, master jobs.Master, jid string) sensitivity {
	metadata, found, err := master.CachedMetadata(ctx, jid)
	if err != nil || !found {
		return markUnread
	}
	return sensitivityOf(metadata)
}

// release handles a job's held events, in their order.
func (h *Handler) release(jid string, found sensitivity) {
	held := h.marks.held[jid]
	held.stopLooking()
	delete(h.marks.held, jid)
	h.marks.found.Add(jid, found)
	storeFailed := false
	for _, e := range held.events {
		h.marks.heldBytes -= e.Size
		storeFailed = storeFailed || h.handle(e) != nil
		if storeFailed {
			h.postpone(e)
		}
	}
}

// heedLateMark makes a job from outside sensitive, if it had to begin with its mark unread.
func (h *Handler) heedLateMark(job *open.Job, e *event) {
	if job.Sensitive || !job.FromOutside() || !e.repeatsMetadata() || !jobs.MarkedSensitive(e.Data.Map("metadata")) {
		return
	}
	if h.marks.of(e.tag.JID) != notSensitive { // or a minion could hide what any job did
		job.MakeSensitive()
	}
}
