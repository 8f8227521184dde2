package bus

import (
	"strings"

	"saltgate/internal/salt"
	"saltgate/jobs/report"
	"saltgate/jobs/track/open"
)

// withoutSyndics returns the TAG of syndic/ID/TAG, and the syndics that it has passed.
func withoutSyndics(tag string) (inner string, syndics []string) {
	inner = tag
	for strings.HasPrefix(inner, "syndic/") {
		var id string
		id, inner, _ = strings.Cut(strings.TrimPrefix(inner, "syndic/"), "/")
		syndics = append(syndics, id)
	}
	return inner, syndics
}

// handleSyndicCopy takes the copy that a syndic sends up of each event beneath it. The copy lacks
// our metadata, so only its jid shows that it is a probe's or holds a secret. Only a roll call
// learns from it: returns, progress and a job's minions also come under their own tags.
func (h *Handler) handleSyndicCopy(e *event, inner string, syndics []string) (err error) {
	tag := salt.ParseTag(inner)
	jid := tag.JID
	if tag.Kind == "new" && e.genuine {
		h.conn.Prober.HandleNames(jid, syndics, e.Data.Strings("minions"))
	}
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
