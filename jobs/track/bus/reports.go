package bus

import (
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/mask"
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
	if both := twinsWith(h.Options, h.conn, jid); both != nil {
		both.handleReport(kind, e)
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
	} else if isSaltCall {
		h.saltCalls.keep(call, kind, data)
	}
	return nil
}

// secretPlaces returns what the companion has reported of the secrets in a return.
func (h *Handler) secretPlaces(m *open.Minion, ret value.Map) mask.Places {
	if localJID := ret.Map(jobs.MarkKey).Str("jid"); localJID != "" {
		if call, _ := h.saltCalls.known.Get(saltCallKey{m.ID, localJID}); call.secrets != nil {
			m.Reported().Secrets = call.secrets
		}
	}
	return m.SecretPlaces()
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
	// These are the reports that came before the return.
	lingering value.Map
	secrets   mask.Places
	handled   []int
	returners []value.Map
}

func newSaltCalls() *saltCalls {
	known, _ := lru.New[saltCallKey, saltCall](maxSaltCalls) // fails only for a size below 1
	return &saltCalls{known}
}

func (c *saltCalls) masterJID(key saltCallKey) string {
	call, _ := c.known.Get(key)
	return call.masterJID
}

// keep holds a report until the return says which job it is of.
func (c *saltCalls) keep(key saltCallKey, kind string, data value.Map) {
	call, _ := c.known.Get(key)
	switch kind {
	case "lingering":
		call.lingering = data
	case "handled":
		call.handled = report.Handled(data)
	case "returner":
		call.returners = append(call.returners[:min(len(call.returners), diagnose.MaxReturners-1)], data)
	case "secrets":
		call.secrets = mask.ReadPlaces(data)
	default:
		return
	}
	c.known.Add(key, call)
}

// join takes any return, and ties that of a salt-call to its reports.
func (c *saltCalls) join(m *open.Minion, ret value.Map) {
	key := saltCallKey{m.ID, ret.Map(jobs.MarkKey).Str("jid")}
	if key.localJID == "" {
		return
	}
	earlier, _ := c.known.Get(key)
	m.Facts.Handled = earlier.handled
	if earlier.lingering != nil {
		m.Facts.Lingering = m.Job.Reports().Lingering(earlier.lingering)
	}
	for _, data := range earlier.returners {
		m.Facts.Returners = append(m.Facts.Returners, m.Job.Reports().Returner(data))
	}
	m.LocalJID = key.localJID
	c.known.Add(key, saltCall{masterJID: m.PublishJID()})
}
