package handlers_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/handlers"
	"saltgate/internal/base/value"
	"saltgate/openapi/conform"
)

type socket struct {
	*fixture
	conn   *websocket.Conn
	frames chan value.Map
	err    error // why frames was closed
}

// dial returns the status of the handshake, and with 101 a socket that is not being read.
func (f *fixture) dial(query string, header http.Header) (*socket, int) {
	conn, response, _ := (&websocket.Dialer{NetDialContext: f.pipes.dial}).Dial("ws://gateway.test/v1/ws"+query, header)
	defer response.Body.Close()
	if conn != nil {
		f.Cleanup(func() { conn.Close() })
	}
	return &socket{fixture: f, conn: conn, frames: make(chan value.Map, 1000)}, response.StatusCode
}

func (f *fixture) deafSocket() *socket {
	s, _ := f.dial("", http.Header{"Authorization": {"Bearer " + f.token}})
	return s
}

func (f *fixture) socket() *socket { return f.deafSocket().listen() }

func (s *socket) listen() *socket {
	go func() {
		defer close(s.frames)
		for {
			var text []byte
			_, text, s.err = s.conn.ReadMessage()
			if s.err != nil {
				return
			}
			if err := must(conform.Load()).Frame(text); err != nil {
				s.Error(err)
			}
			s.frames <- object(string(text))
		}
	}()
	return s
}

func (s *socket) send(format string, args ...any) {
	s.Helper()
	if err := s.conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, format, args...)); err != nil {
		s.Fatal(err)
	}
}

func (s *socket) next() value.Map {
	for frame := range s.frames {
		if frame.Str("type") != "heartbeat" {
			return frame
		}
	}
	return nil
}

// expect returns the data of the next frame, which must be of the ref and type.
func (s *socket) expect(ref any, kind string) value.Map {
	s.Helper()
	frame := s.next()
	if frame.Get("ref") != ref || frame.Str("type") != kind {
		s.Fatalf("got %.300s (%v), want %s for %v", value.JSON(frame), s.err, kind, ref)
	}
	return frame.Map("data")
}

func (s *socket) expectClose(code int, reason string) {
	s.Helper()
	s.equal("frame after the last", s.next(), "[]")
	if closed, ok := errors.AsType[*websocket.CloseError](s.err); !ok || closed.Code != code || closed.Text != reason {
		s.Errorf("got %v, want the close code %d (%s)", s.err, code, reason)
	}
}

func TestSocketSubmitsFollowsAndCancels(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.socket()
		const submit = `{"op": "submit", "ref": "a", "idempotency_key": "k", "job": ` + ping + "}"
		s.send(submit)
		id := s.expect("a", "reply").Str("id")
		for _, kind := range []string{"job.snapshot", "job.started", "minion.ended", "minion.ended", "job.ended"} {
			s.expect("a", kind)
		}
		s.send(submit)
		again := s.next()
		f.equal("the repeat", []any{again.Bool("replayed"), again.Map("data").Str("id")}, []any{true, id})
		s.expect("a", "job.snapshot")
		last := s.next().Str("id")
		s.send(`{"op": "subscribe", "ref": "a", "job": %q, "after": %q}`, id, last)
		f.equal("over", s.expect("a", "reply").Bool("over"), true)

		s.send(`{"op": "cancel", "ref": 7, "job": %q}`, f.do("POST /v1/jobs", sleep).want(202).Str("id"))
		f.equal("phase", s.expect(int64(7), "reply").Str("phase"), "canceling")
	})
}

func TestSocketSubscriptionsStopAndResume(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.socket()
		s.send(`{"op": "subscribe", "ref": "a", "tag": "test/*"}`)
		s.expect("a", "reply")
		s.send(`{"op": "subscribe", "ref": "a"}`)
		f.equal("code", s.expect("a", "error").Str("code"), "ref_in_use")
		f.fireNumbers(0, 50)
		last := f.wantNumbers(s.next, 0, 50)
		s.send(`{"op": "unsubscribe", "ref": "a"}`)
		s.expect("a", "reply")
		f.fireNumbers(50, 100)
		synctest.Wait()
		s.send(`{"op": "subscribe", "ref": "b", "tag": ["test/*"], "type": "salt", "after": %q}`, last)
		s.expect("b", "reply")
		f.wantNumbers(s.next, 50, 100)
	})
}

func TestSocketAnswersBadMessagesAndStaysOpen(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.socket()
		for _, test := range []struct {
			message   string
			ref       any
			code, say string
		}{
			{`{"op"`, nil, "malformed_json", "column"},
			{`{"op": "subscribe"}`, nil, "invalid_request", `"/ref"`},
			{`{"op": "subscibe", "ref": "a"}`, "a", "invalid_request", `\"subscribe\"?`},
			{`{"op": "subscribe", "ref": "a", "tags": "x"}`, "a", "invalid_request", `\"tag\"?`},
			{`{"op": "subscribe", "ref": "a", "after": "x"}`, "a", "invalid_request", `"/after"`},
			{`{"op": "subscribe", "ref": "a", "job": "j_0"}`, "a", "job_not_found", ""},
			{`{"op": "submit", "ref": "a", "job": {"target": "*"}}`, "a", "invalid_request", `"/job/function"`},
			{`{"op": "submit", "ref": "a", "job": {"target": "x", "target_type": "nodegroup", "function": "test.ping"}}`, "a",
				"invalid_request", `"/job/target"`},
			{`{"op": "submit", "ref": "a", "job": {"target": "*", "function": "a.b", "argv": ["x=1", "x=2"]}}`, "a",
				"invalid_request", `"/job/argv/1"`},
			{`{"op": "cancel", "ref": "a", "job": "j_0"}`, "a", "job_not_found", ""},
			{`{"op": "unsubscribe", "ref": "a"}`, "a", "subscription_not_found", ""},
		} {
			s.send("%s", test.message)
			problem := s.expect(test.ref, "error")
			f.equal(test.message, problem.Str("code"), test.code)
			f.contains(string(value.JSON(problem)), test.say)
		}
		f.equal("publications", len(f.master.publications()), 0)
	})
}

func TestSocketBoundsItsSubscriptionsAndSubmits(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.socket()
		for ref := range int64(256) {
			s.send(`{"op": "subscribe", "ref": %d, "tag": "none"}`, ref)
			s.expect(ref, "reply")
		}
		s.send(`{"op": "subscribe", "ref": "last"}`)
		f.equal("code", s.expect("last", "error").Str("code"), "too_many_streams")
		s.conn.Close()

		s = f.socket()
		f.master.behave(time.Second, nil)
		for ref := range 33 {
			s.send(`{"op": "submit", "ref": %d, "job": %s}`, ref, sleep)
		}
		f.equal("code", s.expect(int64(32), "error").Str("code"), "rate_limited")
		s.conn.Close()
		time.Sleep(2 * time.Second)
		f.equal("publications after the client left", len(f.master.publications()), 32)
	})
}

func TestSocketClosesWithACodeForEachReason(t *testing.T) {
	for _, test := range []struct {
		reason string
		code   int
		cause  func(*socket)
	}{
		{"shutdown", 1001, func(s *socket) { s.api.Drain() }},
		{"binary_frame", 1003, func(s *socket) { _ = s.conn.WriteMessage(websocket.BinaryMessage, []byte("{}")) }},
		{"frame_too_large", 1009, func(s *socket) { s.send("%s", strings.Repeat(" ", 1025)) }},
		{"token_expired", 4001, func(*socket) {}},
		{"token_revoked", 4002, func(s *socket) { s.do("POST /v1/logout", "") }},
	} {
		t.Run(test.reason, func(t *testing.T) {
			run(t, func(f *fixture) {
				s := f.socket()
				s.send(`{"op": "subscribe", "ref": "a"}`)
				s.expect("a", "reply")
				test.cause(s)
				f.equal("reason", s.expect("a", "stream.closed").Str("reason"), test.reason)
				s.expectClose(test.code, test.reason)
			}, func(o *handlers.Options) { o.Limits.Body = 1024 })
		})
	}
	run(t, func(f *fixture) {
		s := f.deafSocket()
		s.conn.SetPingHandler(func(string) error { return nil })
		s.listen().expect(nil, "stream.closed")
		s.expectClose(4004, "ping_timeout")
	})
}

func TestSocketAnswersASubmitInFlightBeforeItShutsDown(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.socket()
		f.master.behave(5*time.Second, nil)
		s.send(`{"op": "submit", "ref": "a", "job": %s}`, sleep)
		synctest.Wait()
		f.api.Drain()
		f.equal("function", s.expect("a", "reply").Str("function"), "test.sleep")
		s.expect("a", "job.snapshot")
		s.expect("a", "stream.closed")
		s.expectClose(1001, "shutdown")
	})
}

func TestSocketThatStopsReadingIsCut(t *testing.T) {
	run(t, func(f *fixture) {
		f.deafSocket().send(`{"op": "subscribe", "ref": "a"}`)
		time.Sleep(12 * time.Second)
		f.contains(f.metrics(), `saltgate_streams_closed_total{reason="slow_client"} 1`, `saltgate_open_streams{kind="websocket"} 0`)
	})
}

func TestSocketChecksTheOrigin(t *testing.T) {
	run(t, func(f *fixture) {
		for origin, want := range map[string]int{listedOrigin: 101, base: 101, "https://example.org": 403, "null": 403} {
			ticket := f.do("POST /v1/tickets", "").want(200).Str("ticket")
			_, status := f.dial("?ticket="+ticket, http.Header{"Origin": {origin}})
			f.equal(origin, status, want)
		}
		_, status := f.dial("", nil)
		f.equal("no token", status, 401)
	}, withOrigin)
}
