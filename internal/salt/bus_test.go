package salt

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/frame"
)

// fakeMaster is a bus and a tcp request channel on pipes, for the fake clock.
type fakeMaster struct {
	takes frame.Framing // the only framing in which it takes events
	reply func(load value.Map) any

	mu        sync.Mutex
	readers   []net.Conn
	silent    bool
	forbidden bool
}

func (f *fakeMaster) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fakeMaster) dial(_ context.Context, _, address string) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ours, theirs := net.Pipe()
	switch {
	case strings.HasSuffix(address, "pub.ipc"):
		f.readers = append(f.readers, theirs)
	case strings.HasSuffix(address, "pull.ipc") && f.forbidden:
		return nil, fs.ErrPermission
	case strings.HasSuffix(address, "pull.ipc"):
		go eachFrame(theirs, f.forward)
	case f.reply == nil:
		return nil, syscall.ECONNREFUSED
	default:
		go eachFrame(theirs, func(request frame.Frame) {
			raw, _ := frame.Encode(frame.Bare, request.Head, f.reply(request.Body.(value.Map).Map("load")))
			_, _ = theirs.Write(raw)
		})
	}
	return ours, nil
}

func eachFrame(c net.Conn, handle func(frame.Frame)) {
	frames := frame.NewReader(c)
	for next, err := frames.Next(); err == nil; next, err = frames.Next() {
		handle(next)
	}
}

func (f *fakeMaster) forward(fired frame.Frame) {
	var silent bool
	f.set(func() { silent = f.silent })
	if fired.Framing == f.takes && !silent {
		raw, _ := frame.Encode(frame.Bare, nil, fired.Body)
		f.send(raw)
	}
}

func (f *fakeMaster) send(raw []byte) {
	var reader net.Conn
	f.set(func() { reader = f.readers[len(f.readers)-1] })
	_, _ = reader.Write(raw)
}

func (f *fakeMaster) fire(tag string, data value.Map) {
	raw, _ := encodeEvent(frame.Bare, tag, data)
	f.send(raw)
}

const testKey = "bWFzdGVyLWtleS1vZi10aGUtdGVzdHM="

// run starts an adapter on the fake, and lets it settle.
func (f *fakeMaster) run(t *testing.T) (*Master, *journal) {
	dir := t.TempDir()
	cfg, err := LoadConfig(writeFiles(t, dir, map[string]string{
		"master": "transport: tcp\nuser: root\nroot_dir: " + dir, "var/cache/salt/master/.root_key": testKey,
	}))
	if err != nil {
		t.Fatal(err)
	}
	m, j := newMaster(cfg, nil, f.dial), &journal{}
	var wg sync.WaitGroup
	wg.Go(func() { m.Run(t.Context(), j) })
	t.Cleanup(wg.Wait)
	pass(2 * time.Second)
	j.expect(t, "[connected]")
	return m, j
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestEitherWriteFramingIsFound(t *testing.T) {
	for _, framing := range []frame.Framing{frame.Bare, frame.Prefixed} {
		synctest.Test(t, func(t *testing.T) {
			f := &fakeMaster{takes: framing}
			m, j := f.run(t)
			f.fire(heartbeatPrefix+"another-saltgate/prefixed", nil)
			if err := m.Fire(t.Context(), "hello", value.MapOf("a", 1)); err != nil {
				t.Fatal(err)
			}
			if err := m.Fire(t.Context(), "two\n\nlines", nil); !errors.Is(err, ErrInvalid) {
				t.Errorf("a tag with a blank line: %v", err)
			}
			pass(time.Hour)
			j.expect(t, "hello")
			wantJSON(t, j.events[0].Data, `{"a":1,"_stamp":"2000-01-01T00:00:02.000000"}`)
			if h := m.Health(); h.WriteFraming != string(framing) || h.Events != 1 || !h.BusConnected || h.MasterAnswers {
				t.Errorf("Health() = %+v", h)
			}
		})
	}
}

func TestASilentBusIsReopened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeMaster{takes: frame.Prefixed}
		m, j := f.run(t)
		f.set(func() { f.silent = true })
		pass(2 * time.Minute)
		j.expect(t, "[disconnected]")
		if h := m.Health(); h.BusConnected || !strings.Contains(h.Problem, "silent") {
			t.Errorf("Health() = %+v", h)
		}
		f.set(func() { f.silent = false })
		pass(15 * time.Second)
		j.expect(t, "[connected]")
	})
}

func TestABusyMasterIsNotTakenForSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeMaster{takes: frame.Prefixed}
		_, j := f.run(t)
		f.set(func() { f.silent = true }) // heartbeats are stuck behind a backlog
		raw, _ := encodeEvent(frame.Bare, "slow", nil)
		for piece := range slices.Chunk(raw, 8) {
			pass(25 * time.Second)
			f.send(piece)
		}
		synctest.Wait()
		j.expect(t, "slow")
	})
}

func TestABusThatWeMayOnlyReadIsConnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeMaster{forbidden: true}
		m, j := f.run(t)
		pass(10 * time.Minute)
		j.expect(t)
		if err := m.Fire(t.Context(), "hello", nil); !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "master's user") {
			t.Errorf("Fire() = %v", err)
		}
	})
}

func TestCorruptFramesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeMaster{takes: frame.Prefixed}
		m, j := f.run(t)
		for _, body := range []any{[]byte("no tag"), []byte("tag\n\n\xc1"), []byte("tag\n\n\x01"), 7} {
			raw, _ := frame.Encode(frame.Prefixed, nil, body)
			f.send(raw)
		}
		f.fire("after", nil)
		f.send([]byte("this is no frame at all"))
		pass(time.Second)
		j.expect(t, "[lost]", "[lost]", "[lost]", "[lost]", "after", "[disconnected]", "[connected]")
		if h := m.Health(); h.CorruptFrames != 5 || h.Reconnects != 1 {
			t.Errorf("Health() = %+v", h)
		}
	})
}

func TestABrokenConfigLeavesTheLastGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeMaster{takes: frame.Prefixed}
		m, _ := f.run(t)
		for _, content := range []string{"nodegroups: {a: b}", "nodegroups: ["} {
			writeFiles(t, m.Config().Dir, map[string]string{"master.d/a.conf": content})
			f.set(func() { _ = f.readers[len(f.readers)-1].Close() })
			pass(time.Second)
			wantJSON(t, m.Config().Nodegroups, `{"a":"b"}`)
		}
	})
}

func TestCapturesBecomeEvents(t *testing.T) {
	for _, version := range []string{"3006.9", "3006.29", "3007.16", "3008.4"} {
		for what, want := range map[string]string{"job": "new ret ret", "state": "new prog prog prog ret", "awkward": "new ret"} {
			raw, err := os.ReadFile(filepath.Join("testdata", "frames", version+"-"+what+".bin"))
			if err != nil {
				t.Fatal(err)
			}
			synctest.Test(t, func(t *testing.T) {
				f := &fakeMaster{takes: frame.Prefixed}
				_, j := f.run(t)
				for piece := range slices.Chunk(raw, 1) {
					f.send(piece)
				}
				synctest.Wait()
				var kinds []string
				for _, e := range j.events {
					tag := ParseTag(e.Tag)
					if tag.Kind != "minions" && tag.Kind != "publish" {
						kinds = append(kinds, tag.Kind)
					}
					if tag.Kind == "ret" && (tag.Minion != e.Data.Str("id") || tag.JID != e.Data.Str("jid") ||
						bytes.Contains(value.JSON(e.Data.Get("return")), []byte(Masked))) {
						t.Errorf("%s %s: %s came as %s", version, what, e.Tag, value.JSON(e.Data))
					}
				}
				if got := strings.Join(kinds, " "); got != want {
					t.Errorf("%s %s: got %q, want %q", version, what, got, want)
				}
			})
		}
	}
}

func TestParseTag(t *testing.T) {
	const jid = "20260301101500123456"
	for tag, want := range map[string]Tag{
		jid:                                 {"job", jid, "minions", ""},
		jid + "_77":                         {"job", jid + "_77", "minions", ""},
		"salt/job/sg-1/new":                 {"job", "sg-1", "new", ""},
		"salt/job/1/ret/wéb 1/ret/*":        {"job", "1", "ret", "wéb 1/ret/*"},
		"salt/job/1/start/new":              {"job", "1", "start", "new"},
		"salt/job/1/prog/a/7/12":            {"job", "1", "prog", "a/7"},
		"salt/job/error":                    {"job", "", "error", ""},
		"salt/job//error":                   {"job", "", "error", ""},
		"salt/run/1/args":                   {"run", "1", "args", ""},
		"salt/wheel/1/ret":                  {"wheel", "1", "ret", ""},
		"salt/minion/web1/start":            {},
		"salt/job/1":                        {},
		"job/1/new":                         {},
		"2026":                              {},
		"2026030110150x123456":              {},
		"syndic/a/salt/job/" + jid + "/ret": {},
	} {
		if got := ParseTag(tag); got != want {
			t.Errorf("ParseTag(%q) = %+v, want %+v", tag, got, want)
		}
	}
}

func FuzzEvent(f *testing.F) {
	packed, _ := value.EncodeMsgpack(value.MapOf("fun", "cache.list", "arg", []any{"tokens", testKey}, "kwargs", value.MapOf(testKey, 1)))
	f.Add(append([]byte("salt/job/1/prog/web1/2\n\n"), packed...))
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := decodeEvent(frame.Frame{Body: body})
		if err != nil {
			return
		}
		s := newSecrets()
		s.rememberKey(testKey)
		e = s.maskEvent(e)
		if strings.Contains(e.Tag+string(value.JSON(e.Data)), testKey) {
			t.Errorf("the key survived in %s", value.JSON(e.Data))
		}
	})
}
