package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// loginBytes bounds the one body that is read from a stranger.
const loginBytes = 64 << 10

// session is a user as they see themselves.
type session struct {
	Token       string    `json:"token,omitempty"`
	ExpiresAt   time.Time `json:"expires_at"`
	User        string    `json:"user"`
	Eauth       string    `json:"eauth"`
	Groups      []string  `json:"groups"`
	Permissions jobs.Args `json:"permissions"`
}

func sessionOf(user *auth.Principal, token string) session {
	return session{
		Token: token, ExpiresAt: user.ExpiresAt().UTC(), User: user.Name(), Eauth: user.Eauth(),
		Groups: append([]string{}, user.Groups()...), Permissions: user.Permissions(),
	}
}

// credentialProblem is for the errors of API keys and of a provider's tokens that say more than a code.
func credentialProblem(err error) *problem.Problem {
	if bearer, ok := errors.AsType[*auth.BearerError](err); ok {
		return problem.New(problem.TokenInvalid, sentence(bearer))
	}
	switch _, ofKey := errors.AsType[*auth.KeyError](err); {
	case ofKey && errors.Is(err, auth.ErrTokenExpired):
		return problem.New(problem.TokenExpired, "The API key has expired. Make a new one with POST /v1/keys.")
	case ofKey && errors.Is(err, auth.ErrTokenRevoked):
		return problem.New(problem.TokenRevoked, "The API key was revoked.")
	}
	return nil
}

// admit finds out who calls, and counts the request against them.
func (a *API) admit(c *call, access access) error {
	user, err := a.identify(c, access)
	if err != nil {
		return err
	}
	c.user = user
	return a.enter(c)
}

func (a *API) identify(c *call, access access) (*auth.Principal, error) {
	// The ticket comes first, as a browser behind a proxy may add that proxy's Authorization.
	if ticket := c.query.String("ticket"); access == byTicket && ticket != "" {
		user, err := a.auth.Tickets.Redeem(c.ctx(), ticket)
		if errors.Is(err, auth.ErrTokenInvalid) {
			return nil, problem.New(problem.TokenInvalid, "The ticket is unknown, spent or too old. Get a new one from POST /v1/tickets for each connection.")
		}
		return user, err
	}
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") {
		var err error
		if token, err = cookieToken(c.r); err != nil {
			return nil, err
		}
	}
	if token == "" {
		return nil, problem.New(problem.TokenMissing, `Send the header "Authorization: Bearer TOKEN", with a token from POST /v1/login.`)
	}
	return a.auth.Credentials.Authenticate(c.ctx(), token)
}

func (a *API) login(c *call) error {
	text, err := c.text(min(a.options.Limits.Body, loginBytes))
	if err != nil {
		return err
	}
	body, err := request.ObjectOrForm(text, a.options.Limits.Nesting)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "username", "password", "eauth", "cookie")
	fields.Require("username", "password")
	login := auth.Login{
		Username: fields.String("username"), Password: fields.String("password"),
		Eauth: fields.String("eauth"), Address: a.clientAddress(c),
	}
	asCookie := fields.Bool("cookie")
	if err := fields.Err(); err != nil {
		return err
	}
	if err := requireOwnPage(c.r); asCookie && err != nil {
		return err
	}
	token, user, err := a.auth.Logins.Login(c.ctx(), login)
	if errors.Is(err, salt.ErrAuthentication) || errors.Is(err, auth.ErrNoRights) {
		witnessOf(c).User = a.auth.Logins.KnownUser(c.ctx(), login)
	}
	if errors.Is(err, salt.ErrAuthentication) {
		return problem.New(problem.LoginFailed, "The master does not accept this name and password, or its external_auth does not list the user.")
	} else if err != nil {
		return err
	}
	if c.user = user; asCookie {
		setCookie(c, token, user.ExpiresAt())
		token = ""
	}
	return c.json(http.StatusOK, sessionOf(user, token))
}

func (a *API) logout(c *call) error {
	if err := a.noFields(c); err != nil {
		return err
	}
	if err := a.auth.Sessions.Logout(context.WithoutCancel(c.ctx()), c.user); err != nil {
		return err
	}
	if len(c.r.CookiesNamed(sessionCookie)) > 0 {
		setCookie(c, "", time.Time{})
	}
	c.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *API) me(c *call) error { return c.json(http.StatusOK, sessionOf(c.user, "")) }

func (a *API) ticket(c *call) error {
	if err := a.noFields(c); err != nil {
		return err
	}
	ticket, expires, err := a.auth.Tickets.Issue(c.user)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, struct {
		Ticket    string    `json:"ticket"`
		ExpiresAt time.Time `json:"expires_at"`
	}{ticket, expires.UTC()})
}
