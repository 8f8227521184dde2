package conform_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"saltgate/openapi/conform"
)

type canned struct {
	status            int
	contentType, body string
}

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: c.status, Header: http.Header{"Content-Type": {c.contentType}},
		Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(c.body))),
	}, nil
}

func TestTransportReportsEachDeparture(t *testing.T) {
	const json, ndjson, sse, trouble = "application/json", "application/x-ndjson", "text/event-stream", "application/problem+json"
	const minion = "/v1/jobs/j/minions/web1"
	event := func(kind, data string) string {
		return `{"id":"a-1","time":"2026-03-01T10:15:00Z","type":"` + kind + `","data":` + data + "}\n"
	}
	problem := func(status int, code string) string {
		return fmt.Sprintf(`{"type":"t","title":"t","status":%d,"code":%q,"detail":"d","instance":"i"}`, status, code)
	}
	for _, test := range []struct {
		name, path string
		reply      canned
		want       string
	}{
		{"a right reply passes", minion, canned{200, json, `{"id":"a","status":"failed","changed":false,"warnings":[],"result":null}`}, ""},
		{"a missing field", minion, canned{200, json, `{"id":"a","status":"failed","changed":false}`}, "warnings"},
		{"null for a list", minion, canned{200, json, `{"id":"a","status":"failed","changed":false,"warnings":null}`}, "/warnings"},
		{"an extra field", minion, canned{200, json, `{"id":"a","status":"failed","changed":false,"warnings":[],"pid":1}`}, `"pid"`},
		{"an extra field in an inline schema", "/healthz", canned{200, json, `{"status":"ok","version":"1","up":1}`}, `"up"`},
		{"a status that is not described", minion, canned{201, json, `{}`}, "no such reply"},
		{"a route that is not described", "/v1/other", canned{200, json, `{}`}, "no such reply"},
		{"another content type", minion, canned{200, "text/html", ``}, "content type"},
		{"a problem on an unknown route passes", "/v1/other", canned{404, trouble, problem(404, "route_not_found")}, ""},
		{"an unlisted code", minion, canned{404, trouble, problem(404, "gone")}, "/code"},
		{"a problem with another status", minion, canned{404, trouble, problem(400, "job_not_found")}, "status is 400"},
		{"a 503 with no Retry-After", minion, canned{503, trouble, problem(503, "master_busy")}, "Retry-After"},
		{"a right stream passes", "/v1/events", canned{200, sse, "id: a-1\ndata: " + event("heartbeat", "{}") + "\n"}, ""},
		{"data that is not of the event's type", "/v1/events", canned{200, ndjson, event("minion.progress", `{"done":1}`)}, "total"},
		{"an SSE event with a name", "/v1/events", canned{200, sse, "event: salt\n"}, "neither id nor data"},
		{"an SSE event under another id", "/v1/events", canned{200, sse, "id: a-2\ndata: " + event("heartbeat", "{}")}, "follows the line"},
		{"half a line", "/v1/events", canned{200, ndjson, `{"id"`}, "inside a line"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var reported string
			client := http.Client{Transport: conform.Transport(test.reply,
				func(format string, args ...any) { reported += fmt.Sprintf(format, args...) })}
			reply, err := client.Get("http://gateway.test" + test.path)
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			if body, _ := io.ReadAll(reply.Body); string(body) != test.reply.body {
				t.Errorf("the body became %q", body)
			}
			if (reported == "") != (test.want == "") || !strings.Contains(reported, test.want) {
				t.Errorf("reported %q, want %q", reported, test.want)
			}
		})
	}
}
