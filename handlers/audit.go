package handlers

import (
	"net/http"
	"strconv"
	"time"

	"saltgate/internal/features/audit"
	"saltgate/jobs"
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
	if cursor := q.String("cursor"); cursor != "" {
		var err error
		if filter.Before, err = strconv.ParseInt(cursor, 10, 64); err != nil || filter.Before < 1 {
			return jobs.ErrBadCursor
		}
	}
	if !c.user.FullRights() && !confine(&filter.User, c.user.ID()) || c.user.Narrowed() && !confine(&filter.Credential, c.user.Credential()) {
		return sendPage(c, jobs.Page[audit.Entry]{})
	}
	entries, err := a.options.Audit.List(c.ctx(), filter)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, pageOf(entries, filter.Limit-1, func(e audit.Entry) string { return strconv.FormatInt(e.ID, 10) }))
}

// confine sets a filter to the one value that the user may ask for, unless they asked for another.
func confine(filter *string, own string) bool {
	asked := *filter
	*filter = own
	return asked == "" || asked == own
}

// pageOf takes one item more than the limit as the sign of a next page.
func pageOf[T any](items []T, limit int, cursor func(T) string) jobs.Page[T] {
	if len(items) <= limit {
		return jobs.Page[T]{Items: append([]T{}, items...)}
	}
	return jobs.Page[T]{Items: items[:limit], Next: new(cursor(items[limit-1]))}
}
