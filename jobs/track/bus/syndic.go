package bus

import (
	"strings"

	"saltgate/internal/salt"
	"saltgate/jobs/report"
	"saltgate/jobs/track/open"
)

// withoutSyndics returns the TAG of syndic/ID/TAG, however many syndics it has passed.
func withoutSyndics(tag string) (inner string, isCopy bool) {
	inner = tag
	for strings.HasPrefix(inner, "syndic/") {
		_, inner, _ = strings.Cut(strings.TrimPrefix(inner, "syndic/"), "/")
	}
	return inner, inner != tag
}

// handleSyndicCopy takes the copy that a syndic sends up of each event beneath it. The copy lacks
// our metadata, so only its jid shows that it is a probe's or holds a secret. Nothing is
// concluded from it: returns, progress and minions' names also come under their own tags.
func (h *Handler) handleSyndicCopy(e *event, inner string) (err error) {
	jid := salt.ParseTag(inner).JID
	if h.conn.Prober.Owns(jid) || strings.HasPrefix(inner, report.TagPrefix) {
		return nil
	}
	var job *open.Job
	if jid != "" {
		job, err = h.Table.LoadByJID(h.conn, jid)
	}
	if err == nil {
		h.passOn(e, job)
	}
	return err
}
