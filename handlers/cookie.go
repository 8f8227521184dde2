package handlers

import (
	"net/http"
	"strings"
	"time"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
)

// sessionCookie carries the dashboard's token, out of the reach of scripts.
const sessionCookie = "saltgate_session"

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
