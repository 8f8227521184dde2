package core

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/base/paging"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func testProgress(t *testing.T, s *stack) {
	c := s.admin.For(t)
	stream := c.Follow(`{"target":"front","target_type":"nodegroup","function":"state.apply","args":["steps"]}`)
	seen := map[string][]string{}
	for _, e := range stream.Until(func(e events.Event) bool { return e.Type == events.TypeJobEnded }) {
		step := e.Type
		if e.Type == events.TypeMinionProgress {
			p := harness.Data[jobs.Progress](t, e)
			step = fmt.Sprintf("%d/%d %s", p.Done, p.Total, p.Last.ID)
		}
		seen[e.Minion] = append(seen[e.Minion], step)
	}
	want := []string{"minion.started", "1/5 step-1", "2/5 step-2", "3/5 step-3", "4/5 step-4", "5/5 step-5", "minion.ended"}
	if !slices.Equal(seen["web1"], want) || !slices.Equal(seen["web2"], want) ||
		!slices.Equal(seen[""], []string{"job.snapshot", "job.started", "job.ended"}) {
		t.Errorf("got the events %v", seen)
	}
	if _, more := stream.Next(); more {
		t.Error("the stream went on after the job's end")
	}

	text := c.Post("/v1/jobs", `{"target":"web*","function":"state.apply","args":["failing"]}`, "Accept", "text/plain").
		Want(http.StatusOK).Body
	for _, part := range []string{"[1/3] good", "state_failed", "root-cause", "web1, web2"} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
	dry := c.Run(`{"target":"web1","function":"state.apply","args":["steps"],"kwargs":{"test":true}}`)
	harness.WantSuccess(t, dry, "")
	if dry.Counts.Changed != 1 {
		t.Errorf("a dry run counts what it would change: %s", harness.Show(dry.Counts))
	}
}

func testRunnersAndWheels(t *testing.T, s *stack) {
	c := s.admin.For(t)
	run := c.Run(`{"client":"runner","function":"test.arg","args":["1"],"kwargs":{"n":2}}`)
	harness.WantSuccess(t, run, "")
	if !strings.HasPrefix(string(run.Result), `{"args":["1"],"kwargs":{"n":2`) {
		t.Errorf("the runner got %s", run.Result)
	}
	keys := c.Run(`{"client":"wheel","function":"key.list_all"}`)
	harness.WantSuccess(t, keys, "")
	if !strings.Contains(string(keys.Result), `"minions_pre":["pending1"]`) {
		t.Errorf("the wheel gave %s", keys.Result)
	}
	for _, f := range []fault{
		{"unknown runner", `"client":"runner","function":"nosuch.fn"`, diagnose.FunctionUnavailable, []string{confirmed}},
		{"missing argument", `"client":"runner","function":"jobs.lookup_jid"`, diagnose.InvalidArguments, nil},
		{"TypeError with success", `"client":"runner","function":"test.sleep","args":["long"]`, diagnose.Exception, []string{"TypeError"}},
		{"unknown wheel", `"client":"wheel","function":"nosuch.fn"`, diagnose.FunctionUnavailable, nil},
	} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			harness.WantError(t, s.admin.For(t).Run(`{%s}`, f.job).Error, f.code, f.shows...)
		})
	}
}

func testOutsideJobs(t *testing.T, s *stack) {
	c := s.admin.For(t)
	_, err := s.lab.Run(t.Context(), "salt", "web1", "mine.update")
	harness.Must(t, err)
	_, _ = s.lab.Run(t.Context(), "salt", "--async", "web1", "fault.a_decimal")
	harness.Must(t, s.lab.Call(t.Context(), "web1", "test.fib", "7").Run())

	fromCLI := awaitListed(t, c, "origin=master&function=fault.a_decimal")
	harness.WantError(t, harness.Only(t, fromCLI).Error, diagnose.EncodeFailure)
	if fromCLI.Deadline != nil || c.Job(*fromCLI.JID).ID != fromCLI.ID {
		t.Errorf("a job from outside has no deadline, and its jid finds it: %s", harness.Show(fromCLI))
	}
	harness.WantSuccess(t, awaitListed(t, c, "origin=minion&function=test.fib&minion=web1"), "")

	if s.lab.Version() == lab.Salt3008 { // which sends all batches under one jid
		_, _ = s.lab.Run(t.Context(), "salt", "-b1", "-L", "web1,web2", "test.retcode", "3")
		batches := awaitListed(t, c, "origin=master&function=test.retcode")
		if batches.Counts.Failed != 2 || len(batches.Target.List) != 2 {
			t.Errorf("want one job with both minions: %s", harness.Show(batches))
		}
		c.Post("/v1/jobs/"+batches.ID+"/rerun", "").Want(http.StatusConflict)
	}
	wantNoNoise(t, c)
}

// awaitListed returns the newest job that a query finds, once there is one and it has ended.
func awaitListed(t *testing.T, c *harness.Client, query string) jobs.Job {
	t.Helper()
	harness.Eventually(t, "the history has "+query, func() bool { return len(c.List(query)) > 0 })
	return c.Wait(c.List(query)[0].ID)
}

func wantNoNoise(t *testing.T, c *harness.Client) {
	t.Helper()
	for _, noise := range []string{"mine.update", "saltutil.find_job", "saltutil.running", "file.grep", "cmd.run_stdout"} {
		if listed := c.List("function=" + noise); len(listed) > 0 {
			t.Errorf("the history holds noise: %s", harness.Show(listed[0]))
		}
	}
}

func testIdempotency(t *testing.T, s *stack) {
	c, runs := s.admin.For(t), harness.NewJournal(t)
	body := runs.Job([]string{"db1"}, "none", `,"labels":{"ticket":"OPS-7"}`)
	ids := make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = c.Post("/v1/jobs?wait=true", body, "Idempotency-Key", "once").Job().ID })
	}
	group.Wait()
	if len(slices.Compact(ids)) != 1 || len(runs.Starts()) != 1 || len(c.List("label=ticket=OPS-7")) != 1 {
		t.Errorf("got the jobs %v and %d runs, want one of each", ids, len(runs.Starts()))
	}
	c.Post("/v1/jobs", `{"target":"db1","function":"test.ping"}`, "Idempotency-Key", "once").Want(http.StatusUnprocessableEntity)
	c.Post("/v1/jobs/"+ids[0]+"/rerun?wait=true", "").Want(http.StatusOK)
	if len(runs.Starts()) != 2 {
		t.Errorf("a rerun made it %d runs, want 2", len(runs.Starts()))
	}
}

func testFleet(t *testing.T, s *stack) {
	c := s.admin.For(t)
	for path, parts := range map[string][]string{
		"/v1/minions/web1":     {`"key":"accepted"`, `"last_seen":"`},
		"/v1/minions/pending1": {`"key":"pending"`},
		"/v1/stats":            {`"code":"encode_failure"`},
	} {
		for _, part := range parts {
			if body := c.Get(path).Want(http.StatusOK).Body; !strings.Contains(body, part) {
				t.Errorf("%s lacks %s: %s", path, part, body)
			}
		}
	}
	limited := s.gateway.Login(t, harness.Limited)
	var functions paging.Page[string]
	var reply harness.Reply
	harness.Eventually(t, "a minion has loaded its modules in time", func() bool {
		reply = limited.Get("/v1/functions")
		return !strings.Contains(reply.Body, `"code":"no_minion_answered"`)
	})
	reply.Want(http.StatusOK).Into(&functions)
	if !slices.Contains(functions.Items, "test.ping") || slices.Contains(functions.Items, "cmd.run") {
		t.Errorf("a user of test.* is offered %v", functions.Items)
	}
	limited.Get("/v1/functions/cmd.run").Problem(http.StatusNotFound, "function_not_found")
	if doc := c.Get("/v1/functions/key.list_all?client=wheel").Want(http.StatusOK).Body; !strings.Contains(doc, "keys") {
		t.Errorf("got the documentation %s", doc)
	}
	var preview struct{ Minions []string }
	c.Post("/v1/targets/preview", `{"target":"N@front and G@kernel:Linux and not web2","target_type":"compound"}`).
		Want(http.StatusOK).Into(&preview)
	if !slices.Equal(preview.Minions, []string{"web1"}) {
		t.Errorf("the preview gave %v", preview.Minions)
	}
	c.Post("/v1/jobs", `{"target":"nosuch","target_type":"nodegroup","function":"test.ping"}`).
		Problem(http.StatusBadRequest, "invalid_request")
}

func testWebSocket(t *testing.T, s *stack) {
	var ticket struct{ Ticket string }
	s.admin.For(t).Post("/v1/tickets", "").Want(http.StatusOK).Into(&ticket)
	socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(s.gateway.URL, "http")+"/v1/ws?ticket="+ticket.Ticket, nil)
	harness.Must(t, err)
	defer response.Body.Close()
	defer socket.Close()
	harness.Must(t, socket.SetReadDeadline(time.Now().Add(harness.Timeout)))
	harness.Must(t, socket.WriteMessage(websocket.TextMessage,
		[]byte(`{"op":"submit","ref":"a","job":{"target":"db1","function":"test.echo","args":["hi"]}}`)))
	var types []string
	for !slices.Contains(types, events.TypeJobEnded) {
		var frame struct {
			Type, Ref string
			Data      struct{ Result json.RawMessage }
		}
		harness.Must(t, socket.ReadJSON(&frame))
		if frame.Type != events.TypeHeartbeat && frame.Type != events.TypeMinionStarted {
			types = append(types, frame.Type)
			if frame.Ref != "a" || frame.Type == events.TypeMinionEnded && string(frame.Data.Result) != `"hi"` {
				t.Errorf("got the frame %+v", frame)
			}
		}
	}
	if want := []string{"reply", "job.snapshot", "job.started", "minion.ended", "job.ended"}; !slices.Equal(types, want) {
		t.Errorf("got %v, want %v", types, want)
	}
}

// A second gateway stands beside the same master, with no probes.
func testProbesOff(t *testing.T, s *stack) {
	c := harness.StartGateway(t, s.lab, "probes: false").Login(t, harness.Admin)
	job := c.Run(`{"target":"db1","function":"fault.unencodable","timeout":10}`)
	harness.WantError(t, harness.Only(t, job).Error, diagnose.Timeout, inferred)
}

func testResume(t *testing.T, s *stack) {
	c := s.admin.For(t)
	const path = "/v1/events?type=job.*&type=minion.*&type=salt"
	whole, broken := c.Stream(path), c.Stream(path)
	c.Stream(path) // never read

	// More than the unread stream's socket can hold.
	var last jobs.Job
	var want []events.Event
	for range 12 {
		last = c.Submit(`{"target":"web*","function":"test.rand_str"}`)
		large := c.Run(`{"target":"db1","function":"cmd.run","args":["head -c 700000 /dev/zero | tr '\\0' x"]}`)
		want = append(want, whole.Until(func(e events.Event) bool { return e.Job == large.ID && e.Type == events.TypeJobEnded })...)
	}
	c.Wait(last.ID)
	last = c.Run(`{"target":"db1","function":"test.ping"}`)
	isLast := func(e events.Event) bool { return e.Job == last.ID && e.Type == events.TypeJobEnded }
	want = append(want, whole.Until(isLast)...)

	var got []events.Event
	for len(got) == 0 || !isLast(got[len(got)-1]) {
		count := 0
		got = append(got, broken.Until(func(e events.Event) bool { count++; return count == 7 || isLast(e) })...)
		broken.Close()
		broken = c.Stream(path + "&after=" + got[len(got)-1].ID)
	}
	sameID := func(a, b events.Event) bool { return a.ID == b.ID && a.Type != events.TypeGap }
	if !slices.EqualFunc(got, want, sameID) || len(want) < 100 {
		t.Errorf("a client that kept dropping got %d events, and one that stayed %d, or not the same ones", len(got), len(want))
	}
}
