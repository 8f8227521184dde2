package bus

import (
	"strings"

	"saltgate/events"
	"saltgate/internal/salt"
	"saltgate/jobs/report"
)

// These bound the events that wait for a store that cannot be read.
const (
	maxPostponed      = 10_000
	maxPostponedBytes = 32 << 20
)

// postponed holds the events whose job could not be looked up. To guess that it has none would
// make a second job of a late return.
type postponed struct {
	events []*event
	jids   map[string]bool // of those events; later ones of the same job must keep their order
	bytes  int
	// overflowed means that some were dropped.
	overflowed bool
}

func (p *postponed) has(e *event) bool { return len(p.events) > 0 && p.jids[e.jid()] }

// jid is that of the job that the event is about, or empty.
func (e *event) jid() string {
	tag, _ := withoutSyndics(e.Tag)
	if rest, isReport := strings.CutPrefix(tag, report.TagPrefix); isReport {
		jid, _, _ := strings.Cut(rest, "/")
		return jid
	}
	return salt.ParseTag(tag).JID
}

func (h *Handler) postpone(e *event) {
	p := &h.postponed
	if len(p.events) == maxPostponed || p.bytes > maxPostponedBytes {
		p.overflowed = true
		return
	}
	if p.jids == nil {
		p.jids = map[string]bool{}
	}
	p.events = append(p.events, e)
	p.jids[e.jid()] = true
	p.bytes += e.Size
}

// RetryPostponed tries again what had to wait for the store.
func (h *Handler) RetryPostponed() {
	p := &h.postponed
	for len(p.events) > 0 {
		if h.handle(p.events[0]) != nil {
			return
		}
		p.bytes -= p.events[0].Size
		p.events = p.events[1:]
	}
	overflowed := p.overflowed
	*p = postponed{}
	if overflowed {
		h.missed(events.GapOverload, "Events were lost: Saltgate could not read its database.")
	} else if h.gap.catchUpFailed && h.conn.IsConnected() {
		h.catchUp()
	}
}
