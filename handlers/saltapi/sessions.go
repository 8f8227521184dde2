package saltapi

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"saltgate/auth"
	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/value"
	"saltgate/internal/features/audit"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	tokenHeader = "X-Auth-Token"
	cookieName  = "session_id"
)

var (
	errNoToken = problem.New(problem.TokenMissing,
		"This route of salt-api's needs a token from POST /login in the header "+tokenHeader+". Saltgate's own API is under /v1.")
	errLoginFailed = problem.New(problem.LoginFailed, "Could not authenticate using provided credentials")
)

// sessionHandler logs salt-api's clients in and out, and finds out who sends a request.
type sessionHandler struct {
	tokens  *auth.SaltAPITokens
	master  Master
	rest    salt.Rest
	origins []string // of the pages that may use the session cookie, beside our own
	bodies  *bodyReader
	log     *slog.Logger
}

func (h *sessionHandler) withSession(next handler) handler {
	return func(c *call) error {
		if err := h.authenticate(c, h.tokenOf(c.r)); err != nil {
			return err
		}
		return next(c)
	}
}

func (h *sessionHandler) withSessionUnless(open bool, next handler) handler {
	if !open {
		return h.withSession(next)
	}
	return func(c *call) error {
		if err := c.Admit(nil); err != nil {
			return err
		}
		return next(c)
	}
}

// tokenOf returns the token in the header, or else in the cookie. salt-api lets any page use the
// cookie, and so run jobs in the name of whoever visits it.
func (h *sessionHandler) tokenOf(r *http.Request) string {
	if token := r.Header.Get(tokenHeader); token != "" {
		return token
	}
	cookie, err := r.Cookie(cookieName)
	trusted := request.FromOwnPage(r) || slices.Contains(h.origins, r.Header.Get("Origin"))
	if err != nil || !trusted {
		return ""
	}
	return cookie.Value
}

func (h *sessionHandler) authenticate(c *call, token string) error {
	if token == "" {
		return errNoToken
	}
	user, err := h.tokens.Authenticate(c.ctx(), token)
	switch {
	case errors.Is(err, auth.ErrTokenInvalid):
		return problem.New(problem.TokenInvalid, "Invalid token. Log in again.")
	case err != nil:
		return err
	}
	if err := h.tokens.CheckAddress(user, c.Address().String()); err != nil {
		return err
	}
	c.user = user
	return c.Admit(user)
}

// checkPassword starts a session for the fields username, password, eauth and token_expire.
// Only a failure goes into the audit trail.
func (h *sessionHandler) checkPassword(c *call, fields value.Map, digits int) (auth.SaltAPILogin, error) {
	if err := requireMaster(h.master); err != nil {
		return auth.SaltAPILogin{}, err
	}
	login := auth.Login{
		Username: text(fields.Get("username")), Password: text(fields.Get("password")), Eauth: fields.Str("eauth"),
		Address: c.Address().String(), Routine: true,
	}
	lifetime, _ := seconds(fields.Get("token_expire"))
	done, err := auth.SaltAPILogin{}, salt.ErrAuthentication
	if login.Eauth != "" && h.rest.MayLogIn(login.Username, login.Address) {
		done, err = h.tokens.Login(c.ctx(), login, digits, lifetime)
	}
	if err == nil {
		err = c.Admit(done.User)
		if err == nil {
			c.user = done.User
			return done, nil
		}
		h.endSession(c, done.User)
	}
	entry := audit.Entry{Action: audit.Login, Detail: "salt-api"}
	_, noBackend := errors.AsType[*auth.BackendError](err)
	if noBackend || errors.Is(err, salt.ErrAuthentication) || errors.Is(err, auth.ErrNoRights) {
		entry.User, err = h.tokens.KnownUser(c.ctx(), login), errLoginFailed
	}
	if errors.Is(err, auth.ErrOffboarded) {
		entry.User = h.tokens.KnownUser(c.ctx(), login)
	}
	c.record(entry, err)
	return auth.SaltAPILogin{}, err
}

func (h *sessionHandler) endSession(c *call, user *auth.Principal) {
	if err := h.tokens.Logout(context.WithoutCancel(c.ctx()), user); err != nil {
		h.log.WarnContext(c.ctx(), "a session that nobody holds stays in the store", "user", user, "error", err)
	}
}

func (h *sessionHandler) askForLogin(c *call) error {
	c.Header().Set("WWW-Authenticate", "Session")
	return c.reply(http.StatusOK, value.MapOf("status", nil, "return", "Please log in"))
}

func (h *sessionHandler) login(c *call) error {
	chunks, err := h.bodies.chunks(c, loginBytes)
	if err != nil {
		return err
	} else if len(chunks) == 0 {
		return malformed("Send username, password and eauth.")
	}
	done, err := h.checkPassword(c, chunks[0], auth.SessionDigits)
	if err != nil {
		return err
	}
	c.record(audit.Entry{Action: audit.Login, Detail: "salt-api"}, nil)
	c.Header().Set(tokenHeader, done.Token)
	setCookie(c, done.Token, done.Expire)
	return c.reply(http.StatusOK, value.MapOf("return", []any{value.MapOf(
		"token", done.Token, "expire", epoch(done.Expire), "start", epoch(done.Start),
		"user", done.User.Name(), "eauth", done.User.Eauth(), "perms", done.User.Permissions(),
	)}))
}

func setCookie(c *call, token string, expires time.Time) {
	http.SetCookie(c, &http.Cookie{
		Name: cookieName, Value: token, Path: "/", Expires: expires, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.r.TLS != nil,
	})
}

func (h *sessionHandler) logout(c *call) error {
	err := h.tokens.Logout(context.WithoutCancel(c.ctx()), c.user)
	c.record(audit.Entry{Action: audit.Logout, Detail: "salt-api"}, err)
	if err != nil {
		return err
	}
	setCookie(c, "", time.Unix(1, 0))
	return c.reply(http.StatusOK, value.MapOf("return", "Your token has been cleared"))
}

// token stands in for the runner auth.mk_token, and asks for the same rights.
func (h *sessionHandler) token(c *call) error {
	chunks, err := h.bodies.chunks(c, loginBytes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(chunks, func(m value.Map) bool { return !m.Has("username") || !m.Has("password") || !m.Has("eauth") }) {
		return badRequest(`Require "username", "password", and "eauth" params`)
	}
	if err := checkClient(h.master, jobs.ClientRunner); err != nil {
		return err
	}
	tokens := []any{}
	for _, chunk := range chunks {
		done, err := h.checkPassword(c, chunk, auth.TokenDigits)
		if err != nil {
			return err
		}
		if !done.User.MayCall(jobs.ClientRunner, "auth.mk_token", nil, chunk) {
			h.endSession(c, done.User)
			err = problem.Newf(problem.Forbidden,
				"The master's external_auth does not let %s call the runner function auth.mk_token.", done.User.Name())
		}
		c.record(audit.Entry{Action: audit.Login, Detail: "salt-api token"}, err)
		if err != nil {
			return err
		}
		token := value.MapOf("start", epoch(done.Start), "expire", epoch(done.Expire), "name", done.User.Name(), "eauth", done.User.Eauth())
		if groups := done.User.Groups(); len(groups) > 0 {
			token = token.With("groups", anyList(groups))
		}
		tokens = append(tokens, token.With("token", done.Token))
	}
	return c.reply(http.StatusOK, tokens)
}
