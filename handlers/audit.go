package handlers

import (
	"net/http"
	"time"

	"saltgate/internal/base/paging"
	"saltgate/internal/features/audit"
)

func (a *API) listAudit(c *call) error {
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
	if !c.user.FullRights() && !confine(&filter.User, c.user.ID()) || c.user.Narrowed() && !confine(&filter.Credential, c.user.Credential()) {
		return sendPage(c, paging.Page[audit.Entry]{})
	}
	entries, err := a.options.Audit.List(c.ctx(), filter)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, paging.Cut(entries, filter.Limit-1, func(e audit.Entry) string { return paging.AuditEntry.Format(e.ID) }))
}

// confine sets a filter to the one value that the user may ask for, unless they asked for another.
func confine(filter *string, own string) bool {
	asked := *filter
	*filter = own
	return asked == "" || asked == own
}
