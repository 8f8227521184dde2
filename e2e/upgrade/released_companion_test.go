package upgrade

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// A verdict is what a program may rely on in a minion's outcome. Messages are for people, and may be reworded.
type verdict struct {
	Status      diagnose.Status
	Companion   string
	Code        diagnose.Code
	Certainty   diagnose.Certainty
	Executed    diagnose.Executed
	Termination string
	// EvidenceFields may grow.
	EvidenceFields []string
}

// companionFaults are those whose cause only the companion can tell.
var companionFaults = []struct {
	name, job string
	code      diagnose.Code
	shows     []string
}{
	{
		"a state's result cannot be encoded", `"function":"state.apply","args":["encode"]`,
		diagnose.EncodeFailure, []string{`"path":"changes.new.handle"`, "culprit"},
	},
	{
		"a crash", `"function":"fault.crash"`,
		diagnose.ProcessDied, []string{"SIGSEGV", "in crash"},
	},
	{
		"a deadlock", `"function":"fault.deadlock","timeout":14,"stall_after":2,"on_timeout":"kill"`,
		diagnose.Hung, []string{"lock.acquire()"},
	},
}

// diagnoseFaults stages each fault on the minion with the companion, and returns the verdicts by name.
func diagnoseFaults(t *testing.T, c *harness.Client) map[string]verdict {
	verdicts := map[string]verdict{"a cancel": verdictOf(t, cancelAfterOutput(t, c))}
	for _, fault := range companionFaults {
		m := harness.Only(t, c.Run(`{"target":%q,%s}`, withCompanion, fault.job))
		harness.WantError(t, m.Error, fault.code, fault.shows...)
		verdicts[fault.name] = verdictOf(t, m)
	}
	return verdicts
}

// cancelAfterOutput needs the companion for the live output, and to find the orphan.
func cancelAfterOutput(t *testing.T, c *harness.Client) jobs.Minion {
	const orphan = "sleep 8021"
	const command = "(setsid sleep $((8021)) &) >/dev/null 2>&1; echo live; sleep 300"
	stream := c.Follow(`{"target":%q,"function":"cmd.run","args":[%q]}`, withCompanion, command)
	defer stream.Close()
	output := stream.Await(events.TypeMinionOutput)
	if text := harness.Data[jobs.Output](t, output).Text; text != "live\n" {
		t.Errorf("got the output %q", text)
	}
	harness.Eventually(t, "the orphan runs", func() bool { return harness.Running(orphan) })
	m := harness.Only(t, c.Cancel(output.Job))
	if m.Status != diagnose.Canceled || !strings.Contains(harness.Show(m.Termination), orphan) || harness.Running(orphan) {
		t.Errorf("a cancel must end the orphan too, and list it: %s", harness.Show(m))
	}
	return m
}

const serviceStates = `
service:
  cmd.run:
    - name: sleep $((8031)) >/dev/null 2>&1 &
current:
  cmd.run:
    - name: sleep $((8032))
`

// Left to itself, the released companion would end the service too.
func testStoppingWithTheReleasedCompanion(t *testing.T, l *lab.Lab) {
	harness.Must(t, l.AddMinion(t.Context(), "thread1", map[string]any{"multiprocessing": false}))
	c := harness.StartGateway(t, l, harness.AllowSlowMinions).Login(t, harness.Admin)
	sync := c.Post("/v1/companion/sync?wait=true", `{"target":["thread1","`+withCompanion+`"]}`)
	harness.WantSuccess(t, sync.Want(http.StatusOK).Job(), "")
	cancelAfterOutput(t, c)

	states := c.Submit(`{"target":%q,"function":"state.template_str","args":[%q],"timeout":20,"on_timeout":"kill"}`,
		withCompanion, serviceStates)
	held, onThreads := harness.NewJournal(t), []string{"thread1"}
	canceled, other := c.Started(c.Submit(held.Job(onThreads, "*", ""))), c.Started(c.Submit(held.Job(onThreads, "*", "")))
	harness.WantError(t, harness.Only(t, c.Cancel(canceled.ID)).Error, diagnose.NotStopped, "multiprocessing off")
	held.Release(t)
	harness.WantSuccess(t, c.Wait(other.ID), `""`)

	m := harness.Only(t, c.Wait(states.ID))
	if m.Termination == nil || m.MayBeRunning || harness.Running("sleep 8032") || !harness.Running("sleep 8031") {
		t.Errorf("the deadline must end the running state, and not the service: %s", harness.Show(m))
	}
}

func verdictOf(t *testing.T, m jobs.Minion) verdict {
	v := verdict{Status: m.Status, Companion: m.Companion}
	if m.Termination != nil {
		v.Termination = string(m.Termination.Outcome)
	}
	if m.Error != nil {
		evidence, _ := decode(t, string(value.JSON(m.Error.Evidence))).(map[string]any)
		v.Code, v.Certainty, v.Executed = m.Error.Code, m.Error.Certainty, m.Error.Executed
		v.EvidenceFields = slices.Sorted(maps.Keys(evidence))
	}
	return v
}

func wantSameVerdicts(t *testing.T, then, now map[string]verdict) {
	for name, want := range then {
		got := now[name]
		got.EvidenceFields = slices.DeleteFunc(got.EvidenceFields, func(field string) bool {
			return !slices.Contains(want.EvidenceFields, field)
		})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-then +now):\n%s", name, diff)
		}
	}
}
