package bus

import (
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/report"
	"saltgate/jobs/track/open"
)

// handleReport takes one of the companion's reports. Those are not masked, so they reach streams
// only as the minion events made from them. A minion can only report on itself.
func (h *Handler) handleReport(e *event) error {
	jid, kind, _ := strings.Cut(strings.TrimPrefix(e.Tag, report.TagPrefix), "/")
	if e.sender == "" || h.conn.Prober.Owns(jid) {
		return nil
	}
	data := e.Data.Map("data")
	call := saltCallKey{e.sender, jid}
	isSaltCall := data.Str("origin") == "call"
	if isSaltCall {
		jid = h.saltCalls.masterJID(call)
	}
	job, err := h.Table.LoadByJID(h.conn, jid)
	if err != nil {
		return err
	}
	began := e.Received
	if job != nil {
		began = job.CreatedAt
	}
	h.Table.LastSeen.HearCompanion(e.sender, data.Str("version"), began)
	var m *open.Minion
	if job != nil && job.IsLocal() {
		m = h.minionOf(job, salt.Tag{JID: jid, Minion: e.sender})
	}
	if m != nil {
		h.Judge.HandleReport(m, kind, data, e.Received)
	} else if isSaltCall && kind == "lingering" {
		h.saltCalls.known.Add(call, saltCall{lingering: data})
	}
	return nil
}

const maxSaltCalls = 4096

// saltCalls joins the jid that a salt-call has on its minion, which its reports carry, to the
// one that it gets from the master.
type saltCalls struct {
	known *lru.Cache[saltCallKey, saltCall]
}

type saltCallKey struct{ minion, localJID string }

type saltCall struct {
	masterJID string
	lingering value.Map // if that report came before the return
}

func newSaltCalls() *saltCalls {
	known, _ := lru.New[saltCallKey, saltCall](maxSaltCalls) // fails only for a size below 1
	return &saltCalls{known}
}

func (c *saltCalls) masterJID(key saltCallKey) string {
	call, _ := c.known.Get(key)
	return call.masterJID
}

// join takes any return, and ties that of a salt-call to its reports.
func (c *saltCalls) join(m *open.Minion, ret value.Map) {
	key := saltCallKey{m.ID, ret.Map(jobs.MarkKey).Str("jid")}
	if key.localJID == "" {
		return
	}
	if earlier, _ := c.known.Get(key); earlier.lingering != nil {
		m.Facts.Lingering = m.Job.Reports().Lingering(earlier.lingering)
	}
	m.LocalJID = key.localJID
	c.known.Add(key, saltCall{masterJID: m.PublishJID()})
}
