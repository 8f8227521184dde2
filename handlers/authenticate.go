package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/internal/salt"
)

// authenticator finds out who sends a request.
type authenticator struct {
	credentials *auth.Credentials
	tickets     *auth.Tickets
}

// identify takes a ticket if the route does, or else a bearer token, or else the session cookie.
func (a authenticator) identify(c *call, access access) (*auth.Principal, error) {
	// The ticket comes first, as a browser behind a proxy may add that proxy's Authorization.
	if ticket := c.query.String("ticket"); access == byTicket && ticket != "" {
		user, err := a.tickets.Redeem(c.ctx(), ticket)
		if errors.Is(err, auth.ErrTokenInvalid) {
			return nil, problem.New(problem.TokenInvalid,
				"The ticket is unknown, spent or too old. Get a new one from POST /v1/tickets for each connection.")
		}
		return user, err
	}
	token, err := tokenOf(c.r)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, problem.New(problem.TokenMissing, `Send the header "Authorization: Bearer TOKEN", with a token from POST /v1/login.`)
	}
	user, err := a.credentials.Authenticate(c.ctx(), token)
	if err != nil {
		return nil, err
	}
	if err := a.credentials.CheckAddress(user, c.clientAddress()); err != nil {
		return nil, err
	}
	return user, nil
}

func tokenOf(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token), nil
	}
	return cookieToken(r)
}

// explainSaltRefusal finds out why the master would not take the user's Salt token, and ends a session
// that depended on it. Any other error is returned as it is.
func explainSaltRefusal(c *call, credentials *auth.Credentials, err error) error {
	if c.user != nil && errors.Is(err, salt.ErrAuthentication) {
		return credentials.ExplainRefusal(context.WithoutCancel(c.ctx()), c.user)
	}
	return err
}
