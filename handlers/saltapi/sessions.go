package saltapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"saltgate/auth"
	"saltgate/handlers/problem"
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
	errNoToken     = problem.New(problem.TokenMissing, "This route of salt-api's needs a token from POST /login in the header "+tokenHeader+". Saltgate's own API is under /v1.")
	errLoginFailed = problem.New(problem.LoginFailed, "Could not authenticate using provided credentials")
)

func (s *Server) withSession(next handler) handler {
	return func(c *call) error {
		if err := s.authenticate(c, s.tokenOf(c.r)); err != nil {
			return err
		}
		return next(c)
	}
}

func (s *Server) withSessionUnless(open bool, next handler) handler {
	if !open {
		return s.withSession(next)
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
func (s *Server) tokenOf(r *http.Request) string {
	if token := r.Header.Get(tokenHeader); token != "" {
		return token
	}
	cookie, err := r.Cookie(cookieName)
	if err != nil || !s.trustsPage(r) {
		return ""
	}
	return cookie.Value
}

func (s *Server) trustsPage(r *http.Request) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return site == "same-origin" || site == "none" || slices.Contains(s.Origins, origin) ||
		site == "" && (origin == "" || err == nil && strings.EqualFold(page.Host, r.Host))
}

func (s *Server) authenticate(c *call, token string) error {
	if token == "" {
		return errNoToken
	}
	user, err := s.Tokens.Authenticate(c.ctx(), token)
	switch {
	case errors.Is(err, auth.ErrTokenInvalid):
		return problem.New(problem.TokenInvalid, "Invalid token. Log in again.")
	case err != nil:
		return err
	}
	c.user = user
	return c.Admit(user)
}

// checkPassword starts a session for the fields username, password, eauth and token_expire.
// Only a failure goes into the audit trail.
func (s *Server) checkPassword(c *call, fields value.Map, digits int) (auth.SaltAPILogin, error) {
	if err := s.requireMaster(); err != nil {
		return auth.SaltAPILogin{}, err
	}
	login := auth.Login{
		Username: text(fields.Get("username")), Password: text(fields.Get("password")), Eauth: fields.Str("eauth"),
		Address: c.Address().String(), Routine: true,
	}
	lifetime, _ := seconds(fields.Get("token_expire"))
	done, err := auth.SaltAPILogin{}, salt.ErrAuthentication
	if login.Eauth != "" && s.Rest.MayLogIn(login.Username, login.Address) {
		done, err = s.Tokens.Login(c.ctx(), login, digits, lifetime)
	}
	if err == nil {
		if err = c.Admit(done.User); err == nil {
			c.user = done.User
			return done, nil
		}
		s.endSession(c, done.User)
	}
	entry := audit.Entry{Action: audit.Login, Detail: "salt-api"}
	if _, noBackend := errors.AsType[*auth.BackendError](err); noBackend || errors.Is(err, salt.ErrAuthentication) || errors.Is(err, auth.ErrNoRights) {
		entry.User, err = s.Tokens.KnownUser(c.ctx(), login), errLoginFailed
	}
	c.record(entry, err)
	return auth.SaltAPILogin{}, err
}

func (s *Server) endSession(c *call, user *auth.Principal) {
	if err := s.Tokens.Logout(context.WithoutCancel(c.ctx()), user); err != nil {
		s.Log.WarnContext(c.ctx(), "a session that nobody holds stays in the store", "user", user, "error", err)
	}
}

func (s *Server) askForLogin(c *call) error {
	c.Header().Set("WWW-Authenticate", "Session")
	return c.reply(http.StatusOK, value.MapOf("status", nil, "return", "Please log in"))
}

func (s *Server) login(c *call) error {
	chunks, err := s.chunks(c, loginBytes)
	if err != nil {
		return err
	} else if len(chunks) == 0 {
		return malformed("Send username, password and eauth.")
	}
	done, err := s.checkPassword(c, chunks[0], auth.SessionDigits)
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

func (s *Server) logout(c *call) error {
	err := s.Tokens.Logout(context.WithoutCancel(c.ctx()), c.user)
	if c.record(audit.Entry{Action: audit.Logout, Detail: "salt-api"}, err); err != nil {
		return err
	}
	setCookie(c, "", time.Unix(1, 0))
	return c.reply(http.StatusOK, value.MapOf("return", "Your token has been cleared"))
}

// token stands in for the runner auth.mk_token, and asks for the same rights.
func (s *Server) token(c *call) error {
	chunks, err := s.chunks(c, loginBytes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(chunks, func(m value.Map) bool { return !m.Has("username") || !m.Has("password") || !m.Has("eauth") }) {
		return badRequest(`Require "username", "password", and "eauth" params`)
	}
	if err := s.checkClient(jobs.ClientRunner); err != nil {
		return err
	}
	tokens := []any{}
	for _, chunk := range chunks {
		done, err := s.checkPassword(c, chunk, auth.TokenDigits)
		if err != nil {
			return err
		}
		if !done.User.MayCall(jobs.ClientRunner, "auth.mk_token", nil, chunk) {
			s.endSession(c, done.User)
			err = problem.Newf(problem.Forbidden, "The master's external_auth does not let %s call the runner function auth.mk_token.", done.User.Name())
		}
		if c.record(audit.Entry{Action: audit.Login, Detail: "salt-api token"}, err); err != nil {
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

// borrowed is a session for a command that came with a password.
type borrowed struct {
	credentials string
	user        *auth.Principal
	// needed means that a job has yet to be sent in its name. It is then left to expire.
	needed bool
}

// authenticateCommand takes the credentials from the command itself, as /run and POST /keys do.
func (s *Server) authenticateCommand(c *call, chunk value.Map) error {
	c.user = nil
	switch {
	case chunk.Has("token"):
		return s.authenticate(c, text(chunk.Get("token")))
	case !chunk.Has("eauth"):
		return problem.New(problem.TokenMissing, "No authentication credentials given")
	}
	credentials := string(value.JSON([]any{chunk.Get("eauth"), chunk.Get("username"), chunk.Get("password")}))
	for _, earlier := range c.borrowed {
		if earlier.credentials == credentials {
			c.user = earlier.user
			return c.Admit(c.user)
		}
	}
	done, err := s.checkPassword(c, chunk, auth.TokenDigits)
	if err == nil {
		c.borrowed = append(c.borrowed, &borrowed{credentials: credentials, user: done.User})
	}
	return err
}

// keepSession lets the caller's session outlast the request, if it was opened for that alone.
func (c *call) keepSession() {
	for _, b := range c.borrowed {
		b.needed = b.needed || b.user == c.user
	}
}

func (s *Server) endBorrowed(c *call) {
	for _, b := range c.borrowed {
		if b.needed {
			continue
		}
		if c.Header().Get("Content-Length") != "" {
			_ = c.Flush() // the reply is whole, and need not wait for this
		}
		s.endSession(c, b.user)
	}
}
