package handlers

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/suggest"
	"saltgate/internal/config"
	"saltgate/web"
)

// access is what a route takes as proof of who calls.
type access int

const (
	byToken  access = iota
	byTicket        // or by token
	byAnyone
)

// route is one operation of the API.
type route struct {
	method, pattern string
	access          access
	// query lists the parameters that it takes, apart by spaces. Under /v1, others are refused.
	query string
	serve func(*call) error
}

func (a *API) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	docs, dashboard := newDocs(), plainly(web.Handler())
	return slices.Concat([]route{
		{post, "/v1/login", byAnyone, "", a.login},
		{post, "/v1/logout", byToken, "", a.logout},
		{get, "/v1/me", byToken, "", a.me},
		{post, "/v1/tickets", byToken, "", a.ticket},
		{get, "/v1/sso", byAnyone, "", a.getSSO},
		{get, "/v1/sso/login", byAnyone, "next", a.beginSSO},
		// Outside /v1, because a provider may add parameters of its own.
		{get, config.CallbackPath, byAnyone, "code state iss error", a.finishSSO},

		{post, "/v1/keys", byToken, "", a.createKey},
		{get, "/v1/keys", byToken, "user cursor limit", a.listKeys},
		{http.MethodDelete, "/v1/keys/{id}", byToken, "", a.revokeKey},
		{get, "/v1/audit", byToken, "user action outcome credential subject since until cursor limit", a.listAudit},

		{post, "/v1/jobs", byToken, "wait fail", a.submitJob},
		{get, "/v1/jobs", byToken, "status phase function user minion origin cause label since until client parent cursor limit", a.listJobs},
		{get, "/v1/jobs/{id}", byToken, "wait fail", a.getJob},
		{get, "/v1/jobs/{id}/minions", byToken, "status cause results cursor limit", a.listJobMinions},
		{get, "/v1/jobs/{id}/minions/{minion}", byToken, "", a.getJobMinion},
		{get, "/v1/jobs/{id}/events", byTicket, "tag type after ticket", a.streamJob},
		{post, "/v1/jobs/{id}/cancel", byToken, "wait", a.cancelJob},
		{post, "/v1/jobs/{id}/rerun", byToken, "wait fail", a.rerunJob},
		{post, "/v1/jobs/{id}/approve", byToken, "wait fail", a.approveJob},
		{post, "/v1/jobs/{id}/deny", byToken, "", a.denyJob},
		{get, "/v1/stats", byToken, "since until buckets", a.getStats},

		{get, "/v1/events", byTicket, "tag type after ticket", a.streamEvents},
		{get, "/v1/ws", byTicket, "ticket", a.openSocket},

		{post, "/v1/events", byToken, "wait fail", a.fireEvent},
		{get, "/v1/reactions", byToken, "tag status since cursor limit", a.listReactions},
		{get, "/v1/reactions/{id}", byToken, "wait fail", a.getReaction},
		{get, "/v1/reactor", byToken, "master", a.getReactor},

		{get, "/v1/masters", byToken, "", a.listMasters},
		{get, "/v1/minions", byToken, "id key cursor limit", a.listMinions},
		{get, "/v1/minions/{id}", byToken, "", a.getMinion},
		{post, "/v1/targets/preview", byToken, "", a.previewTarget},
		{get, "/v1/functions", byToken, "client master", a.listFunctions},
		{get, "/v1/functions/{name}", byToken, "client master", a.getFunction},
		{post, "/v1/companion/sync", byToken, "wait fail", a.syncCompanion},

		{get, "/healthz", byAnyone, "", a.live},
		{get, "/readyz", byAnyone, "", a.ready},
		{get, "/metrics", byAnyone, "", plainly(a.metrics.handler)},
		{get, "/openapi.json", byAnyone, "", docs.description},
		{get, "/docs", byAnyone, "", docs.page},
		{get, "/docs/{file}", byAnyone, "", docs.file},
		{get, "/", byAnyone, "", dashboard},
		{get, "/ui", byAnyone, "", dashboard},
		{get, web.Prefix + "*", byAnyone, "", dashboard},
	}, a.chatRoutes(), a.webhookRoutes())
}

func (a *API) newRouter() *chi.Mux {
	router := chi.NewRouter()
	routes := a.routes()
	for _, r := range routes {
		router.Method(r.method, r.pattern, a.handle(r))
	}
	router.NotFound(a.handle(route{access: byAnyone, serve: func(c *call) error { return notFound(c, routes) }}))
	router.MethodNotAllowed(a.handle(route{access: byAnyone, serve: a.wrongMethod}))
	return router
}

// handle runs the steps that all routes share, and answers for a handler that fails.
func (a *API) handle(r route) http.HandlerFunc {
	parameters := strings.Fields(r.query)
	serve := func(c *call) error {
		c.route = r.pattern
		if strings.HasPrefix(r.pattern, "/v1/") {
			c.query = request.NewQuery(c.r.URL.RawQuery, parameters...)
			if err := c.query.Err(); err != nil {
				return err
			}
		}
		if r.access != byAnyone {
			if err := a.admit(c, r.access); err != nil {
				return err
			}
		}
		return r.serve(c)
	}
	return func(w http.ResponseWriter, req *http.Request) {
		c := w.(*call)
		c.r = req // now with the path's parameters
		witness := a.newWitness(c, r)
		defer witness.record(errPanicked) // only the first record counts
		err := a.reasonFor(c, serve(c))
		if witness.record(err); err != nil {
			a.refuse(c, err)
		}
	}
}

func plainly(handler http.Handler) func(*call) error {
	return func(c *call) error {
		handler.ServeHTTP(c, c.r)
		return nil
	}
}

func notFound(c *call, routes []route) error {
	advice := "GET /docs lists the routes."
	if near, ok := nearRoute(c.r.URL.Path, routes); ok {
		advice = "Did you mean " + near + "?"
	}
	return problem.New(problem.RouteNotFound, "Nothing is served at this path. "+advice)
}

// nearRoute returns the pattern that a path matches once its slips are mended:
// misspelt words, stray slashes, or a missing /v1.
func nearRoute(path string, routes []route) (string, bool) {
	words := func(path string) []string {
		all := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
		for len(all) > 0 && (all[0] == "api" || len(all[0]) == 2 && all[0][0] == 'v') {
			all = all[1:]
		}
		return all
	}
	given := words(path)
	for _, r := range routes {
		if slices.EqualFunc(given, words(r.pattern), func(word, wanted string) bool {
			_, near := suggest.Nearest(word, []string{wanted})
			return near || strings.HasPrefix(wanted, "{")
		}) {
			return r.pattern, true
		}
	}
	return "", false
}

func (a *API) wrongMethod(c *call) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if a.router.Match(chi.NewRouteContext(), method, c.r.URL.EscapedPath()) {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return notFound(c, nil)
	}
	c.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem.Newf(problem.MethodNotAllowed, "Use %s here.", strings.Join(allowed, " or "))
}
