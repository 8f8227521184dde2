package fleet_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// loggedMaster has a log that real Salt wrote, with the paths shortened.
type loggedMaster struct {
	master
	t    *testing.T
	log  []byte
	path string
	// at is when the log was written. The master's zone is two hours ahead of UTC.
	at time.Time
}

func newLoggedMaster(t *testing.T, version string) *loggedMaster {
	m, dir := &loggedMaster{t: t}, t.TempDir()
	m.path = filepath.Join(dir, "master.log")
	m.machine = salt.Config{RootDir: dir, Raw: value.MapOf("log_file", m.path, "pillar_roots", value.MapOf("base", []any{dir}))}
	var err error
	m.log, err = os.ReadFile("testdata/master-" + version + ".txt")
	m.must(err)
	m.at, err = time.ParseInLocation(time.DateTime, string(m.log[:len(time.DateTime)]), time.FixedZone("", 2*60*60))
	m.must(err)
	m.must(os.WriteFile(filepath.Join(dir, "undefined.sls"), nil, 0o600))
	m.write(m.path, m.log, m.at)
	return m
}

func (m *loggedMaster) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *loggedMaster) write(path string, text []byte, at time.Time) {
	m.must(os.WriteFile(path, text, 0o600))
	m.must(os.Chtimes(path, at, at))
}

// want checks the evidence for a job that failed on an SLS at the given time.
func (m *loggedMaster) want(sls string, at time.Time, part string) {
	m.t.Helper()
	stored := diagnose.NewFinding(diagnose.PillarFailed, diagnose.Confirmed, diagnose.No, "It did not render.",
		"errors", "Rendering SLS '"+sls+"' failed. Please see master log for details.")
	minion := &jobs.Minion{EndedAt: &at, Outcome: jobs.Outcome{Error: stored}}
	got := m.fleet().WithPillarErrors(m.t.Context(), &jobs.Job{CreatedAt: at}, minion)
	evidence, err := got.Evidence.MarshalJSON()
	m.must(err)
	if !strings.Contains(string(evidence), part) || strings.Contains(string(evidence), "hunter2") {
		m.t.Errorf("%s: got %s, want %s and no source", sls, evidence, part)
	}
	if len(stored.Evidence) != 1 || got.Message != stored.Message {
		m.t.Errorf("%s: the details reached the stored error or the message", sls)
	}
}

func TestAPillarsErrorIsReadFromTheMastersLog(t *testing.T) {
	for _, version := range []string{"3006.29", "3008.4"} {
		m := newLoggedMaster(t, version)
		m.want("undefined", m.at, `/undefined.sls","line":2,"error":"Jinja variable 'nosuch' is undefined"}]`)
		m.want("app", m.at, `[{"sls":"app","line":4,"line_is_rendered":true,"error":"did not find expected key"}]`)
		m.want("imports", m.at, `"file":"/srv/pillar/lib.jinja","line":3,"error":"Jinja variable 'nosuch' is undefined"`)
		m.want("divides", m.at, `"line":2,"error":"Jinja error: division by zero"`)
	}
}

func TestOnlyAnErrorFromTheTimeOfTheJobIsGiven(t *testing.T) {
	m := newLoggedMaster(t, "3008.4")
	m.want("undefined", m.at.Add(10*time.Second), "no such error")
	m.want("undefined", m.at.Add(-10*time.Second), "no such error")
	m.want("other", m.at, "no such error")

	nextHour := m.at.Add(time.Hour)
	later := bytes.ReplaceAll(m.log, m.log[:len("2006-01-02 15")], []byte(nextHour.Format("2006-01-02 15")))
	later = bytes.ReplaceAll(later, []byte("nosuch"), []byte("later"))
	m.write(m.path, append(m.log, bytes.Repeat(later, 400)...), nextHour) // twice as much as is read at once
	m.want("undefined", m.at, `"error":"Jinja variable 'nosuch' is undefined"}]`)

	m.write(m.path+".1", m.log, m.at)
	m.write(m.path, later, nextHour)
	m.want("undefined", m.at, `"error":"Jinja variable 'nosuch' is undefined"}]`)
}

func TestALogThatCannotBeReadIsAdmitted(t *testing.T) {
	m := newLoggedMaster(t, "3008.4")
	m.write(m.path, []byte(`{"message": "in another format"}`), m.at)
	m.want("undefined", m.at, "default format")
	m.must(os.Remove(m.path))
	m.want("undefined", m.at, "no such file")
	m.must(os.Mkdir(m.path, 0o700))
	m.want("undefined", m.at, "not a regular file")
	m.machine.Raw = value.MapOf("log_file", "file:///dev/log")
	m.want("undefined", m.at, "syslog")
}
