package handlers_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"saltgate/handlers"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const listedOrigin = "https://ops.example.com"

func withOrigin(o *handlers.Options) { o.Origins = []string{listedOrigin} }

func TestCORSAnswersOnlyListedOrigins(t *testing.T) {
	const allow = "Access-Control-Allow-Origin"
	run(t, func(f *fixture) {
		for _, r := range []*reply{
			f.do("POST /v1/jobs", ping, "Origin", listedOrigin),
			f.do("POST /v1/jobs", ping, "Origin", listedOrigin, "Authorization", ""),
			f.do("GET /nowhere", "", "Origin", listedOrigin),
		} {
			f.equal(r.line, r.Header.Get(allow), listedOrigin)
			f.contains(r.Header.Get("Access-Control-Expose-Headers"), "Location", "Retry-After")
			f.equal("Cache-Control", r.Header.Get("Cache-Control"), "no-store")
		}
		preflight := func(origin string) *reply {
			return f.do("OPTIONS /v1/jobs", "", "Origin", origin, "Authorization", "",
				"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,idempotency-key")
		}
		f.equal("headers", preflight(listedOrigin).Header.Get("Access-Control-Allow-Headers"), "authorization,idempotency-key")
		f.equal("another origin's preflight", preflight("https://example.org").Header.Get(allow), "")
		f.equal("another origin", f.do("GET /v1/me", "", "Origin", "https://example.org").Header.Get(allow), "")
	}, withOrigin)
	run(t, func(f *fixture) {
		f.equal("with no list", f.do("GET /v1/me", "", "Origin", listedOrigin).Header.Get(allow), "")
	})
}

func TestSessionsEndByLogoutAndByTime(t *testing.T) {
	run(t, func(f *fixture) {
		session := f.do("POST /v1/login", "username=web&password="+password).want(200)
		web := "bearer " + session.Str("token")
		f.contains(f.do("GET /v1/me", "", "Authorization", web).text, `"user":"web"`, `"permissions":[{"web*":["test.*"]}]`)
		f.do("POST /v1/logout", "", "Authorization", web).want(204)
		f.do("GET /v1/me", "", "Authorization", web).wantProblem(401, "token_revoked")
		time.Sleep(sessionLife + time.Second)
		expired := f.do("GET /v1/me", "")
		expired.wantProblem(401, "token_expired")
		f.contains(expired.Header.Get("WWW-Authenticate"), "invalid_token")
	})
}

func TestLogAndMetricsHoldNoSecret(t *testing.T) {
	run(t, func(f *fixture) {
		ticket := f.do("POST /v1/tickets", "").want(200).Str("ticket")
		job := f.do("POST /v1/jobs?wait=true", ping, "X-Request-Id", "deploy-42").want(200).Str("id")
		f.do("GET /v1/jobs/"+job+"/events?ticket="+ticket, "", "Authorization", "").want(200)
		f.do("GET /v1/events?token="+f.token, "").want(400)
		f.do("GET /"+f.token, "").want(404)
		f.do("GET /v1/minions/web1", "").want(200)
		f.master.behave(0, salt.ErrUnreachable)
		metrics := f.do("GET /metrics", "").text

		f.contains(f.log.String(), "request=deploy-42 method=POST route=/v1/jobs status=200", "user=file:admin job="+job)
		f.contains(metrics, `saltgate_http_requests_total{method="GET",route="/v1/minions/{id}",status="200"} 1`,
			`saltgate_open_streams{kind="sse"} 0`, "saltgate_master_answers 0", "saltgate_bus_reconnects_total 3", "go_goroutines")
		for _, secret := range []string{f.token, ticket, password, "salt-token"} {
			f.equal("the log holds "+secret, strings.Contains(f.log.String(), secret), false)
		}
		for _, name := range []string{f.token, "admin", "web1", "test.ping", job} {
			f.equal("the metrics hold "+name, strings.Contains(metrics, name), false)
		}
	})
}

func TestAPanicIsLoggedAndAnswered(t *testing.T) {
	run(t, func(f *fixture) {
		r := f.do("GET /v1/minions", "")
		f.equal("the reply holds the stack", strings.Contains(r.wantProblem(500, "internal_error").Str("detail"), "goroutine"), false)
		f.contains(f.log.String(), "request="+r.Header.Get("X-Request-Id")+" route=/v1/minions error=\"panic:")
		f.do("GET /v1/me", "").want(200)
	}, func(o *handlers.Options) { o.Fleet = nil })
}

func TestDocsLoadOnlyFromTheGateway(t *testing.T) {
	run(t, func(f *fixture) {
		page := f.do("GET /docs", "", "Authorization", "")
		page.want(200)
		links := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page.text, -1)
		f.equal("the page has its scripts", len(links) >= 3, true)
		for _, link := range links {
			f.equal(link[1]+" is ours", strings.HasPrefix(link[1], "/docs/"), true)
			file := f.do("GET "+link[1], "")
			f.equal(link[1], file.StatusCode == 200 && len(file.text) > 100, true)
		}
		f.equal("version", f.do("GET /openapi.json", "").want(200).Str("openapi"), "3.0.3")
		f.do("HEAD /healthz", "").want(200)
	})
}

func ids(page value.Map) (all []string) {
	for _, item := range page.List("items") {
		all = append(all, item.(value.Map).Str("id"))
	}
	return all
}

func TestMinionsAreShownWithinTheUsersRights(t *testing.T) {
	run(t, func(f *fixture) {
		web := []string{"Authorization", "Bearer " + f.login("web")}
		job := f.do("POST /v1/jobs?wait=true", ping).want(200).Str("id")
		first := f.do("GET /v1/minions?limit=2", "", web...).want(200)
		f.equal("the first page", ids(first), "[web1 web2]")
		f.equal("the next", ids(f.do("GET /v1/minions?cursor="+first.Str("next"), "", web...).want(200)), "[web9]")
		f.do("GET /v1/minions/db%201%252", "", web...).wantProblem(404, "minion_not_found")
		f.equal("an escaped id", f.do("GET /v1/minions/db%201%252", "").want(200).Str("id"), oddMinion)
		f.equal("one escaped too much", f.do("GET /v1/minions/%64b%201%252", "").want(200).Str("id"), oddMinion)
		f.contains(f.do("GET /v1/minions/web1", "").text, `"presence":"online"`, `"grains":{"os":"Debian"}`, `"last_jobs":[{"id":"`+job)

		preview := func(body string) string { return f.do("POST /v1/targets/preview", body, web...).text }
		f.contains(preview(ping), `"minions":["web1","web2"]`, `"allowed":true`)
		f.contains(preview(`{"target": "*", "function": "test.ping"}`), `"minions":["web1","web2"]`, `"allowed":false,"denied":[]`)
		f.contains(preview(`{"target": "web1", "function": "cmd.run", "args": ["id"]}`), `"allowed":false,"denied":["web1"]`)
		f.equal("publications", len(f.master.publications()), 1)

		f.master.enable("wheel")
		f.contains(preview(ping), `"allowed":false`)
		f.master.enable("runner")
		f.do("GET /v1/minions", "").wantProblem(403, "client_disabled")
		f.do("GET /v1/minions/web1", "").wantProblem(403, "client_disabled")
		f.do("POST /v1/targets/preview", ping).wantProblem(403, "client_disabled")
	})
}

// metrics returns Saltgate's own figures.
func (f *fixture) metrics() string {
	return strings.Join(regexp.MustCompile(`(?m)^saltgate_.*`).FindAllString(f.do("GET /metrics", "").text, -1), "\n")
}
