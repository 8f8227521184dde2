package saltapi

import (
	"net/http"
	"slices"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
)

var errOtherOrigin = problem.New(problem.OriginNotAllowed, "Pages of this origin may not call salt-api's routes. List it in cors.origins.")

// checkOrigin refuses a page that is neither our own nor listed, and lets a listed one read the reply.
// To withhold the CORS headers would not do: a browser sends a form, or opens a WebSocket, without asking first.
func checkOrigin(c *call, listed []string) error {
	header, origin := c.Header(), c.r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	switch {
	case origin == "", request.FromOwnPage(c.r):
		return nil
	case origin == c.r.Host: // no browser leaves out the scheme, but a WebSocket library may
		return nil
	case !slices.Contains(listed, origin):
		return errOtherOrigin
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Credentials", "true")
	header.Set("Access-Control-Expose-Headers", "X-Auth-Token, Location, Retry-After, X-Request-Id")
	return nil
}

func answerPreflight(c *call) {
	header := c.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "Content-Type, X-Auth-Token, X-Requested-With")
	header.Set("Access-Control-Max-Age", "1400")
	c.WriteHeader(http.StatusOK)
}
