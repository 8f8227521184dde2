package handlers

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"saltgate/handlers/problem"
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
	return cookies[0].Value, requireOwnPage(r)
}

// requireOwnPage refuses a request that a browser makes for a page of another origin,
// even one that CORS lists. SameSite is not enough: it takes other ports and sibling hosts
// for the same site.
func requireOwnPage(r *http.Request) error {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	// Browsers send Sec-Fetch-Site only over TLS and to loopback, and not always on a WebSocket.
	if site == "same-origin" || site == "none" || site == "" && (origin == "" || sameHost(origin, r)) {
		return nil
	}
	return problem.New(problem.OriginNotAllowed, "The session cookie serves only Saltgate's own pages. Send a bearer token.")
}

func sameHost(origin string, r *http.Request) bool {
	parsed, err := url.Parse(origin)
	return err == nil && strings.EqualFold(parsed.Host, r.Host)
}
