package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"saltgate/auth"
	"saltgate/auth/sso"
	"saltgate/handlers/problem"
	"saltgate/internal/config"
	"saltgate/web"
)

const (
	// attemptCookie is followed by the attempt's state, so that two tabs can log in at once.
	attemptCookie = "saltgate_sso_"
	longestNext   = 1000
)

// ssoHandler serves single sign-on.
type ssoHandler struct {
	logins   *auth.Logins
	sessions *auth.Sessions
}

func (h ssoHandler) get(c *call) error {
	var reply struct {
		Enabled bool   `json:"enabled"`
		Name    string `json:"name"`
	}
	if provider := h.logins.Provider(); provider != nil {
		reply.Enabled, reply.Name = true, provider.Settings().Name
	}
	return c.json(http.StatusOK, reply)
}

// provider also has a browser shown any problem as a page, since no script is there to read it.
func (h ssoHandler) provider(c *call) (*sso.Provider, error) {
	c.backLink = web.Prefix
	if h.logins.Provider() == nil {
		return nil, problem.New(problem.NotSetUp, "Single sign-on is off. The setting sso.issuer turns it on.")
	}
	return h.logins.Provider(), nil
}

func (h ssoHandler) begin(c *call) error {
	provider, err := h.provider(c)
	if err != nil {
		return err
	}
	next := cmp.Or(c.query.String("next"), web.Prefix)
	if !isDashboardPath(next) {
		c.query.Fault("next", "next must be a path under "+web.Prefix+".")
	}
	if err := c.query.Err(); err != nil {
		return err
	}
	c.backLink = next
	callback := callbackURL(c, provider)
	attempt, err := provider.Begin(c.ctx(), callback, next)
	if err != nil {
		return err
	}
	setAttemptCookie(c, attempt.State, attempt.Sealed, callback)
	return redirect(c, attempt.URL)
}

// isDashboardPath keeps a login from ending on another site. Browsers read a backslash as a slash.
func isDashboardPath(next string) bool {
	parsed, err := url.Parse(next)
	return err == nil && len(next) <= longestNext && strings.HasPrefix(next, web.Prefix) &&
		!strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) &&
		strings.HasPrefix(path.Clean(parsed.Path)+"/", web.Prefix)
}

// callbackURL may trust the Host header, as the provider takes only URLs that are registered.
func callbackURL(c *call, provider *sso.Provider) string {
	return cmp.Or(provider.Settings().RedirectURL, c.ownURL(config.CallbackPath))
}

// setAttemptCookie is Lax, because the browser comes back from another site.
func setAttemptCookie(c *call, state, sealed, callback string) {
	cookie := &http.Cookie{
		Name: attemptCookie + state, Value: sealed, Path: config.CallbackPath, MaxAge: int(sso.AttemptLifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(callback, "https:"),
	}
	if sealed == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c, cookie)
}

// finish ends on a page of the dashboard. The browser withholds the Strict session cookie
// from that one request, which needs none, and sends it with those that the page then makes.
func (h ssoHandler) finish(c *call) error {
	provider, err := h.provider(c)
	if err != nil {
		return err
	}
	answer, callback := c.r.URL.Query(), callbackURL(c, provider)
	var sealed string
	if cookie, err := c.r.Cookie(attemptCookie + answer.Get("state")); err == nil {
		sealed = cookie.Value
		setAttemptCookie(c, answer.Get("state"), "", callback)
	}
	done, err := h.logins.FinishSSO(c.ctx(), answer, sealed, c.clientAddress())
	c.backLink = cmp.Or(done.Next, c.backLink)
	c.audit.User = done.User
	if errors.Is(err, sso.ErrRefused) {
		c.audit.Detail = err.Error()
	}
	if err != nil {
		return err
	}
	c.user = done.Principal
	if err := h.sessions.ReplaceByReceipt(c.ctx(), cookieValue(c.r, receiptCookie), c.user); err != nil {
		return err
	}
	expires := c.user.ExpiresAt()
	session, receipt := newSessionCookie(c, done.Token, expires), newReceiptCookie(c, h.sessions.Receipt(c.user), expires)
	for _, cookie := range []*http.Cookie{session, receipt} {
		cookie.Secure = cookie.Secure || strings.HasPrefix(callback, "https:")
		http.SetCookie(c, cookie)
	}
	return redirect(c, done.Next)
}

func redirect(c *call, location string) error {
	c.Header().Set("Location", location)
	c.Header().Set("Referrer-Policy", "no-referrer")
	c.WriteHeader(http.StatusSeeOther)
	return nil
}
