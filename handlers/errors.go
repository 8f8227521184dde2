package handlers

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"saltgate/auth"
	"saltgate/auth/sso"
	"saltgate/events"
	"saltgate/handlers/plaintext"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/leader"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/validation"
	"saltgate/internal/base/waitqueue"
	"saltgate/internal/features/fleet"
	"saltgate/internal/features/reactor"
	"saltgate/internal/features/webhook"
	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/web"
)

// retryLater is the advice for faults that take a restart or a person to mend.
const retryLater = 5 * time.Second

// sentinels maps errors to problems. With no detail, the error's own text is meant for the caller.
var sentinels = []struct {
	err    error
	code   problem.Code
	detail string
	retry  time.Duration
}{
	{leader.ErrUnknown, problem.OutcomeUnknown, "The gateway that leads was handed the request, and did not answer. Look whether it took effect, or send it again with the same Idempotency-Key.", 0},
	{leader.ErrNoLeader, problem.NoLeader, "Nothing was done. GET /readyz says what is wrong.", retryLater},

	{auth.ErrTokenInvalid, problem.TokenInvalid, "This is not a token of this gateway. Get one from POST /v1/login.", 0},
	{auth.ErrTokenExpired, problem.TokenExpired, "The session has expired. Log in again.", 0},
	{auth.ErrTokenRevoked, problem.TokenRevoked, "The session was logged out, or the key was revoked.", 0},
	{auth.ErrNoRights, problem.Forbidden, "", 0},
	{auth.ErrNeedsLogin, problem.Forbidden, "", 0},
	{auth.ErrTooManyKeys, problem.Forbidden, "", 0},
	{auth.ErrKeyNotFound, problem.KeyNotFound, "", 0},
	{auth.ErrNotSetUp, problem.NotSetUp, "", 0},
	{sso.ErrRefused, problem.LoginFailed, "", 0},
	{sso.ErrUnreachable, problem.ProviderUnreachable, "", retryLater},

	{jobs.ErrNotFound, problem.JobNotFound, "No job that you may see has this id. GET /v1/jobs lists them.", 0},
	{jobs.ErrMinionNotFound, problem.MinionNotFound, "", 0},
	{jobs.ErrNoFunction, problem.FunctionNotFound, "No function that you may run has this name. GET /v1/functions lists them.", 0},
	{jobs.ErrNoAnswer, problem.NoMinionAnswered, "", retryLater},
	{jobs.ErrForbidden, problem.Forbidden, "", 0},
	{jobs.ErrClientDisabled, problem.ClientDisabled, "", 0},
	{jobs.ErrKeyReused, problem.KeyReused, "", 0},
	{jobs.ErrEnded, problem.JobEnded, "", 0},
	{jobs.ErrNotAwaitingApproval, problem.NotAwaitingApproval, "", 0},
	{jobs.ErrNotEnded, problem.JobNotEnded, "", 0},
	{jobs.ErrNotCancelable, problem.JobNotCancelable, "", 0},
	{jobs.ErrNothingToRerun, problem.NothingToRerun, "", 0},
	{jobs.ErrTooManyJobs, problem.TooManyJobs, "", retryLater},
	{waitqueue.ErrBusy, problem.Overloaded, "Too many requests are waiting for the database. Nothing was done.", 0},
	{jobs.ErrUnsaved, problem.StorageFailed, "This has taken effect, but is not stored yet, so a restart would forget it. The gateway's log has the database's error; the disk may be full.", retryLater},
	{jobs.ErrStorage, problem.StorageFailed, "Nothing was sent. The gateway's log has the database's error; the disk may be full.", retryLater},
	{jobs.ErrStopped, problem.ShuttingDown, "The gateway is shutting down. Try again when it is back.", retryLater},
	{reactor.ErrNotFound, problem.ReactionNotFound, "No reaction that you may see has this id. GET /v1/reactions lists them.", 0},
	{fleet.ErrNotFound, problem.MinionNotFound, "No minion that you may see has this id. GET /v1/minions lists them.", 0},

	{salt.ErrAuthentication, problem.TokenExpired, "The master no longer takes this session. Log in again.", 0},
	{salt.ErrDenied, problem.Forbidden, "", 0},
	{salt.ErrInvalid, problem.InvalidRequest, "", 0},
	{salt.ErrBusy, problem.MasterBusy, "All connections to the master are in use. Nothing was sent.", 0},
	{salt.ErrUnreachable, problem.MasterUnreachable, "Nothing was sent. GET /readyz says what is wrong.", retryLater},
	// An unconfirmed submit is a job and no error, so this is a login or a look-up.
	{salt.ErrUnconfirmed, problem.MasterUnreachable, "The master did not answer. GET /readyz says what is wrong.", retryLater},
}

// KnownErrors lists the errors that decide which problem a caller gets.
func KnownErrors() []error {
	known := []error{webhook.ErrNotFound}
	for _, sentinel := range sentinels {
		known = append(known, sentinel.err)
	}
	return known
}

// problemOf is the one place that decides what a caller learns of an error.
func problemOf(err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p
	}
	if invalid, ok := errors.AsType[*validation.Error](err); ok {
		return problem.Of(problem.InvalidRequest, invalid.Fields...)
	}
	if p := credentialProblem(err); p != nil {
		return p
	}
	if backend, ok := errors.AsType[*auth.BackendError](err); ok {
		return problem.Of(problem.InvalidRequest, validation.InBody("/eauth", sentence(backend)))
	}
	if limit, ok := errors.AsType[*auth.RateLimitError](err); ok {
		return problem.New(problem.RateLimited, sentence(limit)).After(limit.RetryAfter)
	}
	if errors.Is(err, paging.ErrBadCursor) {
		return problem.Of(problem.InvalidParameter, validation.InParameter("cursor", "cursor must be the next of an earlier page of this list."))
	}
	if errors.Is(err, events.ErrBadCursor) {
		return problem.Of(problem.InvalidParameter, validation.InParameter("after", "after must be the id of an event."))
	}
	for _, known := range sentinels {
		if errors.Is(err, known.err) {
			p := problem.New(known.code, known.detail)
			if known.detail == "" {
				p.Detail = sentence(err)
			}
			if known.retry > 0 {
				return p.After(known.retry)
			}
			return p
		}
	}
	return problem.New(problem.Internal, "The gateway's log has the error, under this request's id.")
}

func sentence(err error) string {
	first, size := utf8.DecodeRuneInString(err.Error())
	text := string(unicode.ToUpper(first)) + err.Error()[size:]
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return text
}

// explain returns the problem for an error, and logs one that is our fault.
func (a *API) explain(c *call, err error) *problem.Problem {
	p := problemOf(err)
	p.Instance = "urn:saltgate:request:" + c.id
	if p.Code == problem.Internal || p.Code == problem.StorageFailed {
		log := a.log
		if c.job != "" {
			log = log.With("job", c.job)
		}
		log.Error("request failed", "request", c.id, "route", c.route, "error", err)
	}
	return p
}

// reasonFor finds out why the master would not take the user's Salt token, and ends a session
// that depended on it. Any other error is returned as it is.
func (a *API) reasonFor(c *call, err error) error {
	if c.user != nil && errors.Is(err, salt.ErrAuthentication) {
		return a.auth.Credentials.ExplainRefusal(context.WithoutCancel(c.ctx()), c.user)
	}
	return err
}

// refuse answers with a problem, unless the client has left or the reply has begun.
func (a *API) refuse(c *call, err error) {
	if c.ctx().Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	p := a.explain(c, err)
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
	if c.back != "" && strings.Contains(c.r.Header.Get("Accept"), "text/html") {
		web.Refusal{Status: p.Status, Title: p.Title, Detail: p.Detail, Request: c.id, Back: c.back}.Send(c)
		return
	}
	if request.Negotiate(c.r.Header.Get("Accept"), request.JSON, problem.MediaType, request.Plain) == request.Plain {
		c.send(p.Status, contentType(request.Plain), plaintext.Problem(p))
		return
	}
	_ = c.jsonAs(p.Status, problem.MediaType, p) // strings and numbers always encode
}
