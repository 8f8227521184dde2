package handlers

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"saltgate/handlers/plaintext"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/web"
)

// explain returns the problem for an error, and logs one that is our fault.
func (c *call) explain(err error) *problem.Problem {
	p := problemOf(err)
	p.Instance = "urn:saltgate:request:" + c.id
	if p.Code == problem.Internal || p.Code == problem.StorageFailed {
		log := c.options.log
		if c.job != "" {
			log = log.With("job", c.job)
		}
		log.Error("request failed", "request", c.id, "route", c.route, "error", err)
	}
	return p
}

// refuse answers with a problem, unless the client has left or the reply has begun.
func (c *call) refuse(err error) {
	if c.ctx().Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	p := c.explain(err)
	c.code = string(p.Code)
	if c.status != 0 {
		return
	}
	if p.RetryAfter > 0 {
		c.Header().Set("Retry-After", strconv.Itoa(p.RetryAfter))
	}
	if p.Status == http.StatusUnauthorized {
		challenge := `Bearer realm="saltgate"`
		if p.Code != problem.TokenMissing && p.Code != problem.LoginFailed {
			challenge += `, error="invalid_token"`
		}
		c.Header().Set("WWW-Authenticate", challenge)
	}
	if c.backLink != "" && strings.Contains(c.r.Header.Get("Accept"), "text/html") {
		web.Refusal{Status: p.Status, Title: p.Title, Detail: p.Detail, Request: c.id, Back: c.backLink}.Send(c)
		return
	}
	if request.Negotiate(c.r.Header.Get("Accept"), request.JSON, problem.MediaType, request.Plain) == request.Plain {
		c.send(p.Status, contentType(request.Plain), plaintext.Problem(p))
		return
	}
	_ = c.jsonAs(p.Status, problem.MediaType, p) // strings and numbers always encode
}
