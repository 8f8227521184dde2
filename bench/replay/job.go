package replay

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/frame"
)

// captures holds the data of events that a real master sent, by their kind, such as "ret".
type captures struct{ ping, state map[string]value.Map }

func readCaptures(t testing.TB) captures {
	dir := filepath.Join(moduleRoot(t), "internal/salt/testdata/frames")
	read := func(name string) map[string]value.Map {
		raw, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		byKind := map[string]value.Map{}
		frames := frame.NewReader(bytes.NewReader(raw))
		for {
			next, err := frames.Next()
			if err != nil {
				return byKind
			}
			body, _ := next.Body.([]byte)
			tag, packed, _ := bytes.Cut(body, []byte("\n\n"))
			data, err := value.DecodeMsgpack(packed)
			must(t, err)
			byKind[salt.ParseTag(string(tag)).Kind], _ = data.(value.Map)
		}
	}
	return captures{ping: read("3008.4-job.bin"), state: read("3008.4-state.bin")}
}

// moduleRoot starts from the test's folder, since -trimpath leaves a binary no path of its source.
func moduleRoot(t testing.TB) string {
	dir, err := os.Getwd()
	must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Job is a publish that the master took.
type Job struct {
	JID, Function, User string
	Args                []any
	Metadata            value.Map
	Minions             []string // those that the target matched

	master *Master
}

// fill replaces the values that a captured event has under the given keys.
func fill(captured value.Map, pairs ...any) value.Map {
	filled := captured.Without()
	for _, given := range value.MapOf(pairs...) {
		for i := range filled {
			if filled[i].Key == given.Key {
				filled[i] = given
			}
		}
	}
	return filled
}

func (j Job) marked(data value.Map) value.Map {
	if j.Metadata == nil {
		return data
	}
	return data.With("metadata", j.Metadata)
}

func (j Job) announcement(load value.Map, missing []string) [][]byte {
	captured, tag := j.master.frames.ping, "salt/job/"+j.JID
	pairs := []any{
		"jid", j.JID, "tgt", load.Get("tgt"), "tgt_type", load.Get("tgt_type"), "user", j.User, "fun", j.Function, "arg", j.Args,
		"minions", j.Minions, "missing", missing,
	}
	return [][]byte{Event(tag+"/new", fill(captured["new"], pairs...)), Event(tag+"/publish", j.marked(fill(captured["publish"], pairs...)))}
}

// Return returns the frame of a minion's return. A retcode of 0 is a success.
func (j Job) Return(minion string, result any, retcode int) []byte {
	captured := j.master.frames.ping
	if strings.HasPrefix(j.Function, "state.") {
		captured = j.master.frames.state
	}
	return Event("salt/job/"+j.JID+"/ret/"+minion, j.marked(fill(captured["ret"],
		"id", minion, "success", retcode == 0, "return", result, "retcode", retcode, "jid", j.JID,
		"fun", j.Function, "fun_args", j.Args, "user", j.User)))
}

// Answer sends the same successful result from each of the job's minions.
func (j Job) Answer(result any) {
	j.master.Stream(j.master.t.Context(), len(j.Minions), 0, func(n int) []byte { return j.Return(j.Minions[n], result, 0) })
}

// Cache puts a minion's return in the master's job cache, which [Job.Return] does not.
func (j Job) Cache(minion string, result any, retcode int) error {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(j.JID)))
	dir := filepath.Join(j.master.dir, "cache/jobs", digest[:2], digest[2:], minion)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "return.p"),
		pack(value.MapOf("return", result, "retcode", retcode, "success", retcode == 0)), 0o600)
}

// States returns the result of a state run that succeeded, made of the captured states
// under new names. One in ten has changes.
func (m *Master) States(count int) value.Map {
	captured := m.frames.state["ret"].Map("return")
	states := make(value.Map, count)
	for n := range states {
		model := captured[min(n%10, 1)]
		state, _ := model.Value.(value.Map)
		name := fmt.Sprintf("/etc/app/conf.d/part-%03d.conf", n)
		states[n] = value.Entry{
			Key:   strings.ReplaceAll(model.Key, state.Str("name"), name),
			Value: fill(state, "name", name, "__id__", name, "__run_num__", n),
		}
	}
	return states
}
