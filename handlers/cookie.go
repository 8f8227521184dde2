package handlers

import (
	"net/http"
	"strings"
	"time"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/config"
)

const (
	// sessionCookie carries the dashboard's token, out of the reach of scripts.
	sessionCookie = "saltgate_session"
	// receiptCookie tells a single sign-on which session it replaces. The browser then comes
	// from another site, and withholds the session's own cookie.
	receiptCookie = "saltgate_receipt"
)

// setCookie gives the browser a token, or takes it away if it is empty.
func setCookie(c *call, token string, expires time.Time) {
	http.SetCookie(c, newSessionCookie(c, token, expires))
}

func newSessionCookie(c *call, token string, expires time.Time) *http.Cookie {
	cookie := &http.Cookie{
		Name: sessionCookie, Value: token, Path: "/", Expires: expires, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Behind a proxy that ends TLS, only the page's origin shows it.
		Secure: c.r.TLS != nil || strings.HasPrefix(c.r.Header.Get("Origin"), "https://"),
	}
	if token == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

func newReceiptCookie(c *call, receipt string, expires time.Time) *http.Cookie {
	cookie := newSessionCookie(c, receipt, expires)
	cookie.Name, cookie.Path, cookie.SameSite = receiptCookie, config.CallbackPath, http.SameSiteLaxMode
	return cookie
}

// cookieValue is empty if the request has no such cookie.
func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// cookieToken returns the token in the request's cookie, or "".
func cookieToken(r *http.Request) (string, error) {
	cookies := r.CookiesNamed(sessionCookie)
	if len(cookies) == 0 {
		return "", nil
	}
	if !request.FromOwnPage(r) {
		return "", errOtherPage()
	}
	return cookies[0].Value, nil
}

// errOtherPage is also for a page whose origin CORS lists.
func errOtherPage() error {
	return problem.New(problem.OriginNotAllowed, "The session cookie serves only Saltgate's own pages. Send a bearer token.")
}
