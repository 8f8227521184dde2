package handlers

import (
	"time"

	"saltgate/auth"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/audit"
)

// auditHandler serves the audit trail.
type auditHandler struct{ trail *audit.Trail }

func (h auditHandler) list(c *call) error {
	q, now := c.query, time.Now()
	filter := audit.Filter{
		User: q.String("user"), Credential: q.String("credential"), Subject: q.String("subject"),
		Action: q.Choice("action", audit.Actions()...), Outcome: q.Choice("outcome", audit.OK, audit.Refused, audit.Failed),
		Since: q.Time("since", now), Until: q.Time("until", now), Limit: q.Limit() + 1,
	}
	if err := q.Err(); err != nil {
		return err
	}
	before, err := paging.AuditEntry.Parse(q.String("cursor"))
	if err != nil {
		return err
	}
	filter.Before = before
	filter, visible := ownEntries(filter, c.user)
	if !visible {
		return sendPage(c, paging.Empty[audit.Entry]())
	}
	entries, err := h.trail.List(c.ctx(), filter)
	if err != nil {
		return err
	}
	return sendPage(c, paging.Cut(entries, filter.Limit-1, func(e audit.Entry) string { return paging.AuditEntry.Format(e.ID) }))
}

// ownEntries narrows a filter to what the user may see: all with full rights, its own entries for
// a narrowed key, and otherwise the user's. It reports false if the filter asks for something else.
func ownEntries(filter audit.Filter, user *auth.Principal) (narrowed audit.Filter, visible bool) {
	if !user.FullRights() {
		if filter.User != "" && filter.User != user.ID() {
			return filter, false
		}
		filter.User = user.ID()
	}
	if user.Narrowed() {
		if filter.Credential != "" && filter.Credential != user.Credential() {
			return filter, false
		}
		filter.Credential = user.Credential()
	}
	return filter, true
}
