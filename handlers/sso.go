package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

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

func (a *API) getSSO(c *call) error {
	var reply struct {
		Enabled bool   `json:"enabled"`
		Name    string `json:"name"`
	}
	if provider := a.auth.Logins.Provider(); provider != nil {
		reply.Enabled, reply.Name = true, provider.Settings().Name
	}
	return c.json(http.StatusOK, reply)
}

// provider also has a browser shown any problem as a page, since no script is there to read it.
func (a *API) provider(c *call) (*sso.Provider, error) {
	c.back = web.Prefix
	if a.auth.Logins.Provider() == nil {
		return nil, problem.New(problem.NotSetUp, "Single sign-on is off. The setting sso.issuer turns it on.")
	}
	return a.auth.Logins.Provider(), nil
}

func (a *API) beginSSO(c *call) error {
	provider, err := a.provider(c)
	if err != nil {
		return err
	}
	next := cmp.Or(c.query.String("next"), web.Prefix)
	if !isOwnPage(next) {
		c.query.Fault("next", "next must be a path under "+web.Prefix+".")
	}
	if err := c.query.Err(); err != nil {
		return err
	}
	c.back = next
	callback := callbackURL(c, provider)
	attempt, err := provider.Begin(c.ctx(), callback, next)
	if err != nil {
		return err
	}
	setAttemptCookie(c, attempt.State, attempt.Sealed, callback)
	return redirect(c, attempt.URL)
}

// isOwnPage keeps a login from ending on another site. Browsers read a backslash as a slash.
func isOwnPage(next string) bool {
	parsed, err := url.Parse(next)
	return err == nil && len(next) <= longestNext && strings.HasPrefix(next, web.Prefix) &&
		!strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) &&
		strings.HasPrefix(path.Clean(parsed.Path)+"/", web.Prefix)
}

// callbackURL may trust the Host header, as the provider takes only URLs that are registered.
func callbackURL(c *call, provider *sso.Provider) string {
	own := url.URL{Scheme: "http", Host: c.r.Host, Path: config.CallbackPath}
	if c.r.TLS != nil {
		own.Scheme = "https"
	}
	return cmp.Or(provider.Settings().RedirectURL, own.String())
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

// finishSSO ends on a page of the dashboard. The browser withholds the Strict session cookie
// from that one request, which needs none, and sends it with those that the page then makes.
func (a *API) finishSSO(c *call) error {
	provider, err := a.provider(c)
	if err != nil {
		return err
	}
	answer, callback := c.r.URL.Query(), callbackURL(c, provider)
	var sealed string
	if cookie, err := c.r.Cookie(attemptCookie + answer.Get("state")); err == nil {
		sealed = cookie.Value
		setAttemptCookie(c, answer.Get("state"), "", callback)
	}
	done, err := a.auth.Logins.FinishSSO(c.ctx(), answer, sealed, a.clientAddress(c))
	c.back = cmp.Or(done.Next, c.back)
	w := witnessOf(c)
	if w.User = done.User; errors.Is(err, sso.ErrRefused) {
		w.Detail = err.Error()
	}
	if err != nil {
		return err
	}
	c.user = done.Principal
	cookie := newSessionCookie(c, done.Token, c.user.ExpiresAt())
	cookie.Secure = cookie.Secure || strings.HasPrefix(callback, "https:")
	http.SetCookie(c, cookie)
	return redirect(c, done.Next)
}

func redirect(c *call, location string) error {
	c.Header().Set("Location", location)
	c.Header().Set("Referrer-Policy", "no-referrer")
	c.WriteHeader(http.StatusSeeOther)
	return nil
}
