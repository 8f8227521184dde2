package salt

import (
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"saltgate/internal/base/value"
)

// journal notes, in order, the tag of each event and the other calls in brackets.
type journal struct {
	mu     sync.Mutex
	lines  []string
	events []Event
}

func (j *journal) note(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) Event(e Event)       { j.events = append(j.events, e); j.note(e.Tag) }
func (j *journal) Connected()          { j.note("[connected]") }
func (j *journal) Disconnected(string) { j.note("[disconnected]") }
func (j *journal) FrameSkipped(string) { j.note("[lost]") }

// expect checks the lines since it was last called.
func (j *journal) expect(t *testing.T, want ...string) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(j.lines, want) {
		t.Errorf("the listener got %q, want %q", j.lines, want)
	}
	j.lines = nil
}

func openGate() (*gate, *journal) {
	g, j := newGate(slog.New(slog.DiscardHandler)), &journal{}
	g.listen(j)
	return g, j
}

func event(tag, function string) Event {
	return Event{Tag: tag, Data: value.MapOf("fun", function, "user", ownUser), Size: 100}
}

func TestOnlyWhatMayBeOursIsHeld(t *testing.T) {
	const ours, other = "20260101000000000001", "20260101000000000002"
	g, j := openGate()
	g.pass(event("salt/job/old/new", "test.ping"))
	req := &pendingRequest{family: "job", function: "test.ping"}
	g.begin(req)
	for _, e := range []Event{
		event(ours, ""), event(other, ""), event("salt/job/"+ours+"/new", "test.ping"), event("salt/job/twin/new", "test.ping"),
		event("salt/job/old/ret/web1", "test.ping"), event("salt/auth", ""), event("salt/run/r/new", "test.ping"),
		event("salt/job/"+other+"/new", "cmd.run"), event("salt/job/"+ours+"/ret/web1", "test.ping"),
	} {
		g.pass(e)
	}
	j.expect(t, "salt/job/old/new", "salt/job/old/ret/web1", "salt/auth", "salt/run/r/new", other, "salt/job/"+other+"/new")
	g.accept(req, ours, func() { j.note("[accepted]") })
	j.expect(t, "[accepted]", ours, "salt/job/"+ours+"/new", "salt/job/"+ours+"/ret/web1", "salt/job/twin/new")
}

func TestALaterRequestDoesNotProlongAHold(t *testing.T) {
	g, j := openGate()
	first := &pendingRequest{family: "job", function: "test.ping"}
	g.begin(first)
	g.pass(event("salt/job/1/new", "test.ping"))
	g.begin(&pendingRequest{family: "job", function: "test.ping"})
	g.pass(event("salt/job/1/ret/web1", "test.ping"))
	j.expect(t)
	g.abandon(first, true)
	j.expect(t, "salt/job/1/new", "salt/job/1/ret/web1")
}

func TestAHoldIsBoundedInBytes(t *testing.T) {
	g, j := openGate()
	g.begin(&pendingRequest{family: "job", function: "test.ping"})
	g.pass(Event{Tag: "salt/job/1/new", Size: maxHeldBytes})
	j.expect(t)
	g.pass(Event{Tag: "salt/job/2/new", Size: 1})
	j.expect(t, "salt/job/1/new")
}

func TestAHiddenRequestWithoutAReplyHidesOneJob(t *testing.T) {
	g, j := openGate()
	req := &pendingRequest{family: "run", function: "runner.jobs.list_job", user: ownUser, hidden: make(chan Event)}
	g.begin(req)
	g.abandon(req, true)
	g.pass(Event{Tag: "salt/run/1/new", Data: value.MapOf("fun", req.function, "user", "alice")})
	for _, tag := range []string{"salt/run/2/new", "salt/run/2/ret", "salt/run/3/new"} {
		g.pass(event(tag, req.function))
	}
	j.expect(t, "salt/run/1/new", "salt/run/3/new")
}

func TestAnyInterleavingKeepsTheOrder(t *testing.T) {
	fixSeed(t)
	rapid.Check(t, func(t *rapid.T) {
		g, j := openGate()
		want := map[string][]string{}
		var scripts [][]func()
		for n := range rapid.IntRange(1, 6).Draw(t, "jobs") {
			jid, kind := fmt.Sprint("j", n), rapid.SampledFrom([]string{"ours", "hidden", "foreign"}).Draw(t, "kind")
			req := &pendingRequest{family: "run", function: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "function")}
			tags := []string{"salt/run/" + jid + "/new", "salt/job/" + jid + "/prog/m/0", "salt/run/" + jid + "/ret"}
			var script []func()
			for _, tag := range tags {
				script = append(script, func() { g.pass(event(tag, req.function)) })
			}
			switch kind {
			case "ours":
				want[jid] = append([]string{"[accepted]/" + jid}, tags...)
			case "hidden":
				req.hidden, want[jid] = make(chan Event), []string{"[accepted]/" + jid}
			default:
				want[jid] = tags
			}
			if kind != "foreign" {
				script = slices.Insert(script, rapid.IntRange(0, len(tags)).Draw(t, "reply"),
					func() { g.accept(req, jid, func() { j.note("[accepted]/" + jid) }) })
				script = slices.Insert(script, 0, func() { g.begin(req) })
			}
			scripts = append(scripts, script)
		}
		for len(scripts) > 0 {
			i := rapid.IntRange(0, len(scripts)-1).Draw(t, "next")
			scripts[i][0]()
			scripts[i] = scripts[i][1:]
			if len(scripts[i]) == 0 {
				scripts = slices.Delete(scripts, i, i+1)
			}
		}
		for jid, lines := range want {
			if got := slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool {
				return !strings.Contains(line, "/"+jid)
			}); !slices.Equal(got, lines) {
				t.Fatalf("got %q, want %q", got, lines)
			}
		}
		if g.heldBytes != 0 || len(g.held)+len(g.heldByJID)+len(g.pending) != 0 {
			t.Fatalf("%d bytes of %d jobs are still held", g.heldBytes, len(g.held))
		}
	})
}

func fixSeed(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
}
