package handlers

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/glob"
	"saltgate/internal/base/validation"
	"saltgate/jobs"
)

func (a *API) streamEvents(c *call) error {
	return a.streamAs(c, "", request.SSE, request.NDJSON)
}

func (a *API) streamJob(c *call) error {
	return a.streamAs(c, c.param("id"), request.SSE, request.NDJSON, request.Plain)
}

func (a *API) streamAs(c *call, job string, formats ...string) error {
	how := delivery{format: request.Negotiate(c.r.Header.Get("Accept"), formats...)}
	subscription := jobs.Subscription{Job: job, Tags: c.query.Strings("tag"), After: c.query.String("after")}
	subscription.Types = readTypes(c.query.Strings("type"), func(detail string) { c.query.Fault("type", detail) })
	if err := c.query.Err(); err != nil {
		return err
	}
	return a.subscribe(c, how, subscription)
}

// readTypes splits at commas, and reports a pattern that no event could ever match.
func readTypes(given []string, fault func(detail string)) []string {
	var patterns []string
	for _, list := range given {
		patterns = append(patterns, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	if request.TooMany(patterns) {
		fault(fmt.Sprintf("type takes at most %d patterns.", request.MaxRepeats))
		return nil
	}
	known := events.Types()
	for _, pattern := range patterns {
		if !slices.ContainsFunc(known, func(name string) bool { return glob.Match(pattern, name) }) {
			fault(fmt.Sprintf("No event has the type %.60q. %s", pattern, request.Advice(pattern, known)))
		}
	}
	return patterns
}

// subscribe serves a subscription over HTTP.
func (a *API) subscribe(c *call, how delivery, subscription jobs.Subscription) error {
	// A browser reconnects to the same URL, so the header is newer than ?after.
	lastSeen := c.r.Header.Get("Last-Event-ID")
	if lastSeen != "" {
		subscription.After = lastSeen
	}
	release, err := a.hold(c, kindOf(how.format))
	if err != nil {
		return err
	}
	defer release()
	stream, err := a.jobs.Subscribe(c.ctx(), c.user, subscription)
	if errors.Is(err, events.ErrBadCursor) && lastSeen != "" {
		return problem.Of(problem.InvalidParameter, validation.InParameter("Last-Event-ID", "Last-Event-ID must be the id of an event."))
	} else if err != nil {
		return err
	}
	if stream.Over() {
		c.WriteHeader(http.StatusNoContent) // the one reply after which EventSource stops reconnecting
		return nil
	}
	return a.stream(c, how, stream)
}
