package saltapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/internal/base/value"
	"saltgate/internal/features/audit"
	"saltgate/jobs/service"
)

const longestTag = 1024

// hookHandler fires an event for a request to /hook.
type hookHandler struct {
	jobs   *service.Service // knows the approval policy
	master Master
	bodies *bodyReader
}

func (h hookHandler) fire(c *call) error {
	tag := strings.Join(append([]string{auth.HookTag}, c.rest...), "/")
	// Salt's reactor takes orders from any tag that holds these words, wherever they stand.
	if len(tag) > longestTag || strings.ContainsFunc(tag, unicode.IsControl) || strings.Contains(tag, "salt/reactors/manage") {
		return badRequest("This path cannot be part of an event's tag.")
	}
	post, body, err := h.bodies.read(c, anySize)
	if err != nil {
		return err
	}
	if !truthy(post) {
		post = value.Map{}
	}
	switch {
	case c.user != nil && !c.user.MayPostHook(tag):
		err = problem.New(problem.Forbidden,
			"Firing this tag needs full rights, or a prefix of it under events.grants. An API key with a scope needs it there too.")
	case h.jobs.EventNeedsApproval(tag):
		err = refuseApproval("this event", "List its tag under approvals.exempt.")
	default:
		err = requireMaster(h.master)
		if err == nil {
			data := value.MapOf("body", body, "post", post, "headers", hookHeaders(c))
			err = h.master.Fire(context.WithoutCancel(c.ctx()), tag, data)
		}
	}
	c.record(audit.Entry{Action: audit.EventFire, Detail: tag}, err)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, value.MapOf("success", true))
}

// hookHeaders leaves out the caller's credentials. Where no session is asked for, a reactor
// may check a secret of its own in Authorization, so there that stays.
func hookHeaders(c *call) value.Map {
	header := http.Header{}
	for name, values := range c.r.Header {
		name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")) // as WSGI does
		header[name] = append(header[name], values...)
	}
	header.Set("Host", c.r.Host)
	header.Set("Remote-Addr", c.Address().String())
	for _, name := range []string{tokenHeader, "Cookie", "Proxy-Authorization"} {
		header.Del(name)
	}
	if c.user != nil || strings.Contains(header.Get("Authorization"), auth.KeyPrefix) {
		header.Del("Authorization")
	}
	var headers value.Map
	for _, name := range slices.Sorted(maps.Keys(header)) {
		headers = append(headers, value.Entry{Key: titleCase(name), Value: strings.Join(header[name], ", ")})
	}
	return headers
}

// titleCase is Python's str.title, by which reactors know the names. It starts a word after a digit too.
func titleCase(name string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r)
		return change(r)
	}, name)
}
