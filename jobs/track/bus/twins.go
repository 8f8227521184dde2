package bus

import (
	"saltgate/jobs"
	"saltgate/jobs/track/open"
)

// This file sorts the events of two jobs to which the master gave one jid. See [open.Publish.Twin].

// twinWith returns one of the two publishes, or nil if the jid is not shared.
func (h *Handler) twinWith(jid string) *open.Publish {
	if p := h.conn.PublishWith(jid); p != nil && p.Twin != nil {
		return p
	}
	return nil
}

// jobOfTwins tells two jobs of one jid apart by the event's mark, or else by a minion that only one of them has.
func (h *Handler) jobOfTwins(p *open.Publish, mark jobs.Mark, minion string) *open.Job {
	for _, twin := range []*open.Publish{p, p.Twin} {
		job, other := twin.Owner, twin.Twin.Owner
		hasMinionAlone := job.Minion(minion) != nil && other.Minion(minion) == nil
		if (mark.Job == job.ID || mark.Job == "" && hasMinionAlone) && h.Table.Holds(job) {
			return job
		}
	}
	return nil
}

// handleReportOfTwins drops a report that may be either job's, unless it says what to mask.
func (h *Handler) handleReportOfTwins(p *open.Publish, kind string, e *event) {
	own := h.jobOfTwins(p, jobs.Mark{}, e.sender)
	for _, job := range []*open.Job{p.Owner, p.Twin.Owner} {
		if m := job.Minion(e.sender); m != nil && h.Table.Holds(job) && (job == own || kind == "secrets") {
			h.Judge.HandleReport(m, kind, e.Data.Map("data"), e.Received)
		}
	}
}
