package handlers_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/handlers"
)

// stall begins a request whose body never comes.
func (f *fixture) stall(path, token string) {
	conn := must(f.pipes.dial(f.Context(), "", ""))
	f.Cleanup(func() { conn.Close() })
	must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: gateway.test\r\nAuthorization: Bearer %s\r\nContent-Length: 10\r\n\r\n", path, token))
	synctest.Wait()
}

func TestRequestsInFlightAreBoundedForEachUserAndInAll(t *testing.T) {
	run(t, func(f *fixture) {
		web := f.login("web")
		for range 10 { // neither strangers nor streams take a place
			f.stall("/v1/login", "")
			f.open("GET /v1/events", "")
		}
		f.stall("/v1/jobs", web)
		f.stall("/v1/jobs", web)
		own := f.do("GET /v1/me", "", "Authorization", "Bearer "+web)
		own.wantProblem(429, "rate_limited")
		f.do("GET /v1/me", "").want(200)

		third := f.login("ops")
		f.stall("/v1/jobs", third)
		f.stall("/v1/jobs", third)
		all := f.do("POST /v1/jobs", ping)
		all.wantProblem(503, "overloaded")
		f.equal("Retry-After", own.Header.Get("Retry-After")+" "+all.Header.Get("Retry-After"), "1 1")
		f.equal("publications", len(f.master.publications()), 0)
		f.do("GET /readyz", "").want(200)
		f.contains(f.metrics(), "saltgate_http_requests_in_flight 4", `saltgate_http_problems_total{code="overloaded"} 1`)

		time.Sleep(time.Minute)
		f.contains(f.metrics(), "saltgate_http_requests_in_flight 0")
		f.do("POST /v1/jobs", ping).want(202)
	}, func(o *handlers.Options) { o.Limits.InFlight = 4 })
}
