package handlers_test

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/handlers"
	"saltgate/internal/base/value"
)

const ndjson, sse = "application/x-ndjson", "text/event-stream"

// feed reads the events of an SSE or NDJSON reply.
type feed struct {
	*reply
	lines *bufio.Reader
}

func (f *fixture) feed(line, body string, headers ...string) *feed {
	f.Helper()
	r := f.open(line, body, headers...)
	r.want(200)
	return &feed{r, bufio.NewReader(r.Body)}
}

// next returns nil at the end.
func (s *feed) next() value.Map {
	for {
		line, err := s.lines.ReadString('\n')
		if event := object(strings.TrimPrefix(line, "data: ")); event != nil || err != nil {
			return event
		}
	}
}

// rest returns the events up to the end, less heartbeats.
func (s *feed) rest() (all []value.Map) {
	for event := s.next(); event != nil; event = s.next() {
		if event.Str("type") != "heartbeat" {
			all = append(all, event)
		}
	}
	return all
}

func types(events []value.Map) (all []string) {
	for _, event := range events {
		all = append(all, event.Str("type"))
	}
	return all
}

func (f *fixture) fireNumbers(from, to int64) {
	for n := from; n < to; n++ {
		f.master.fire("test/number", "n", n, "padding", strings.Repeat("x", 500))
	}
}

func (f *fixture) wantNumbers(next func() value.Map, from, to int64) (lastID string) {
	f.Helper()
	for n := from; n < to; n++ {
		event := next()
		if got, ok := event.Map("data").Int("n"); got != n || !ok {
			f.Fatalf("got %.200s, want number %d", value.JSON(event), n)
		}
		lastID = event.Str("id")
	}
	return lastID
}

func TestAStreamResumesWithEachEventOnceAndInOrder(t *testing.T) {
	for _, format := range []string{sse, ndjson} {
		run(t, func(f *fixture) {
			const events = "GET /v1/events?tag=test/*"
			first := f.feed(events, "", "Accept", format)
			f.equal("headers", first.Header.Get("Content-Type")+first.Header.Get("X-Accel-Buffering"), format+"no")
			opening := first.next().Str("id")
			first.Body.Close()
			f.master.fire("other/tag")
			f.fireNumbers(0, 100)

			second := f.feed(events+"&after="+opening, "", "Accept", format)
			last := f.wantNumbers(skipHeartbeats(second), 0, 40)
			second.Body.Close()
			f.fireNumbers(100, 200)
			f.wantNumbers(skipHeartbeats(f.feed(events+"&after="+opening, "", "Accept", format, "Last-Event-ID", last)), 40, 200)

			f.equal("from another run", f.feed(events+"&after=abc-1", "").next().Map("data").Str("reason"), "restarted")
		})
	}
}

func skipHeartbeats(s *feed) func() value.Map {
	return func() value.Map {
		for {
			if event := s.next(); event.Str("type") != "heartbeat" {
				return event
			}
		}
	}
}

func TestHeartbeatsCarryTheCursorPastFilteredEvents(t *testing.T) {
	run(t, func(f *fixture) {
		quiet, all := f.feed("GET /v1/events?type=job.*,minion.*", ""), f.feed("GET /v1/events", "")
		quiet.next()
		all.next()
		began := time.Now()
		f.fireNumbers(0, 3)
		last := f.wantNumbers(all.next, 0, 3)
		beat := quiet.next()
		f.equal("heartbeat", []any{beat.Str("type"), beat.Str("id"), time.Since(began)}, []any{"heartbeat", last, 15 * time.Second})
	})
}

func TestAJobsStreamEndsWithTheJob(t *testing.T) {
	run(t, func(f *fixture) {
		stream := f.feed("POST /v1/jobs", sleep, "Accept", sse)
		snapshot := stream.next()
		f.equal("first", snapshot.Str("type"), "job.snapshot")
		go func() {
			time.Sleep(2 * time.Minute) // far past the deadlines for a body and for a write
			f.master.finish(f.newestJob())
		}()
		rest := stream.rest()
		f.equal("types", types(rest), "[job.started minion.ended minion.ended job.ended]")

		events := "GET /v1/jobs/" + snapshot.Str("job") + "/events"
		f.equal("resumed", types(f.feed(events, "", "Last-Event-ID", rest[1].Str("id")).rest()), "[minion.ended job.ended]")
		f.do(events, "", "Last-Event-ID", rest[3].Str("id")).want(204)
		late := f.feed(events, "").rest()
		f.equal("afterwards", types(late), "[job.snapshot job.ended]")
		f.do(events, "", "Last-Event-ID", late[1].Str("id")).want(204)
	})
}

func TestAStreamIsToldWhyItCloses(t *testing.T) {
	for reason, cause := range map[string]func(*fixture){
		"token_expired": func(*fixture) {},
		"token_revoked": func(f *fixture) { f.later("POST /v1/logout", "") },
		"shutdown":      func(f *fixture) { f.api.Drain() },
	} {
		t.Run(reason, func(t *testing.T) {
			run(t, func(f *fixture) {
				stream := f.feed("GET /v1/events", "")
				cursor := stream.next().Str("id")
				cause(f)
				rest := stream.rest()
				f.equal("types", types(rest), "[stream.closed]")
				f.equal("reason and cursor", rest[0].Map("data").Str("reason")+rest[0].Str("id"), reason+cursor)
			})
		})
	}
	run(t, func(f *fixture) {
		rest := f.feed("POST /v1/jobs?wait=3s", sleep, "Accept", ndjson).rest()
		f.equal("reason", rest[len(rest)-1].Map("data").Str("reason"), "wait_elapsed")
	})
}

func TestAClientThatStopsReadingIsCutAndSlowsNoOne(t *testing.T) {
	run(t, func(f *fixture) {
		stalled, reading := f.feed("GET /v1/events", ""), f.feed("GET /v1/events", "")
		reading.next()
		began := time.Now()
		f.fireNumbers(0, 500)
		f.wantNumbers(reading.next, 0, 500)
		f.equal("time taken", time.Since(began), "0s")
		go reading.rest()
		time.Sleep(11 * time.Second)
		f.contains(f.metrics(), `saltgate_streams_closed_total{reason="slow_client"} 1`, `saltgate_open_streams{kind="sse"} 1`)
		_, err := io.ReadAll(stalled.Body)
		f.equal("the stalled client's end", err, io.ErrUnexpectedEOF)
	})
}

func TestASlowLinkIsNotTakenForADeadOne(t *testing.T) {
	run(t, func(f *fixture) {
		stream := f.feed("GET /v1/events", "", "Accept", ndjson)
		stream.next()
		f.master.fire("test/large", "padding", strings.Repeat("x ", 400<<10))
		for range 40 {
			time.Sleep(time.Second)
			must(io.ReadFull(stream.lines, make([]byte, 20<<10)))
		}
		f.equal("the stream goes on", stream.next().Str("type"), "heartbeat")
	})
}

func TestATicketOpensOneStream(t *testing.T) {
	run(t, func(f *fixture) {
		ticket := f.do("POST /v1/tickets", "").want(200).Str("ticket")
		f.do("GET /v1/jobs?ticket="+ticket, "", "Authorization", "").wantProblem(400, "invalid_parameter")
		f.feed("GET /v1/events?ticket="+ticket, "", "Authorization", "")
		f.do("GET /v1/events?ticket="+ticket, "", "Authorization", "").wantProblem(401, "token_invalid")
	})
}

func TestStreamsShowOnlyWhatTheUserMaySee(t *testing.T) {
	run(t, func(f *fixture) {
		stream := f.feed("GET /v1/events", "", "Authorization", "Bearer "+f.login("web"))
		received := make(chan []value.Map)
		go func() { received <- stream.rest() }()
		f.master.fire("test/private")
		f.do("POST /v1/jobs", `{"target": "*", "function": "cmd.run", "args": ["id"]}`).want(202)
		visible := f.do("POST /v1/jobs?wait=true", ping).want(200).Str("id")
		synctest.Wait()
		f.api.Drain()
		rest := <-received
		f.equal("the user's part came", slices.Contains(types(rest), "job.started"), true)
		for _, event := range rest[:len(rest)-1] {
			f.equal("job", event.Str("job"), visible)
		}
	})
}

func TestOpenStreamsAreLimitedBeforeAnythingIsPublished(t *testing.T) {
	run(t, func(f *fixture) {
		web := "Bearer " + f.login("web")
		first := f.feed("GET /v1/events", "")
		f.feed("GET /v1/events", "")
		f.contains(f.do("POST /v1/jobs?wait=true", ping).wantProblem(429, "too_many_streams").Str("detail"), "streams_per_user")
		f.feed("GET /v1/events", "", "Authorization", web)
		f.contains(f.do("GET /v1/events", "", "Authorization", web).wantProblem(429, "too_many_streams").Str("detail"), "limits.streams)")
		f.equal("publications", len(f.master.publications()), 0)
		first.Body.Close()
		synctest.Wait()
		f.do("POST /v1/jobs?wait=true", ping).want(200)
	}, func(o *handlers.Options) { o.Limits.Streams, o.Limits.StreamsPerUser = 3, 2 })
}

func TestAQuietStreamOutlastsTheDeadlinesUnderHTTP2(t *testing.T) {
	run(t, func(f *fixture) {
		f.useHTTP2()
		stream := f.feed("POST /v1/jobs", sleep, "Accept", ndjson)
		f.equal("protocol", stream.Proto, "HTTP/2.0")
		time.Sleep(2 * time.Minute)
		f.master.finish(f.newestJob())
		f.equal("types", types(stream.rest()), "[job.snapshot job.started minion.ended minion.ended job.ended]")
	})
}
