package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A Journal is a folder in which minions note each start and end of a command. So a test knows
// what ran without trusting Salt or Saltgate, and decides when it ends without a sleep.
type Journal struct{ dir string }

// NewJournal returns an empty one. A command that it still holds ends with the test.
func NewJournal(t testing.TB) Journal { return Journal{t.TempDir()} }

// Job returns the body of a request that notes its start, waits, and notes its end. It waits for
// [Journal.Release] on the minions that match the shell pattern held, and not at all on the others.
// more is further fields, each after a comma.
func (j Journal) Job(minions []string, held, more string) string {
	command := strings.Join([]string{
		"m={{ grains.id }}",
		fmt.Sprintf("echo $m >> %s/starts", j.dir),
		fmt.Sprintf("case $m in %[2]s) while [ -d %[1]s -a ! -e %[1]s/go ]; do sleep 0.1; done;; esac", j.dir, held),
		fmt.Sprintf("echo $m >> %s/ends", j.dir),
	}, "; ")
	const body = `{"target":%s,"target_type":"list","function":"cmd.run","args":[%q],"kwargs":{"template":"jinja"},"connect_timeout":60%s}`
	return fmt.Sprintf(body, Show(minions), command, more)
}

// Release lets the held commands end, and those that start later.
func (j Journal) Release(t testing.TB) {
	t.Helper()
	Must(t, os.WriteFile(filepath.Join(j.dir, "go"), nil, 0o600))
}

// Starts lists the minions that have started the command, in order of name, once for each start.
func (j Journal) Starts() []string { return j.read("starts") }

func (j Journal) read(file string) []string {
	text, _ := os.ReadFile(filepath.Join(j.dir, file))
	return slices.Sorted(slices.Values(strings.Fields(string(text))))
}

// AwaitStart waits until the minion has started the command.
func (j Journal) AwaitStart(t testing.TB, minion string) {
	t.Helper()
	Eventually(t, minion+" starts the command", func() bool { return slices.Contains(j.Starts(), minion) })
}

// AwaitEnd waits until the command has ended on the minion. Its return may not have been sent yet.
func (j Journal) AwaitEnd(t testing.TB, minion string) {
	t.Helper()
	Eventually(t, minion+" ends the command", func() bool { return slices.Contains(j.read("ends"), minion) })
}

// WantOnce checks that the command has started once on each of the minions, and on no other.
func (j Journal) WantOnce(t testing.TB, minions ...string) {
	t.Helper()
	if starts := j.Starts(); !slices.Equal(starts, slices.Sorted(slices.Values(minions))) {
		t.Errorf("the command ran on %v, want once on each of %v", starts, minions)
	}
}

// AwaitProcessGone waits until no process of the Salt job is left, so that its returns have been sent.
func AwaitProcessGone(t testing.TB, jid string) {
	t.Helper()
	Eventually(t, "the processes of job "+jid+" are gone", func() bool { return !Running("jid=" + jid) })
}

// A Pipe is the path of a named pipe. A job that reads it shows no activity at all, unlike one that
// a [Journal] holds, until the test releases it.
type Pipe string

// NewPipe makes one in a folder of the test.
func NewPipe(t testing.TB) Pipe {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	Must(t, syscall.Mkfifo(path, 0o600))
	return Pipe(path)
}

// Release waits for a reader, and gives it the end of the file.
func (p Pipe) Release(t testing.TB) {
	t.Helper()
	Eventually(t, "a job reads the pipe", func() bool {
		writer, err := os.OpenFile(string(p), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil && writer.Close() == nil
	})
}
