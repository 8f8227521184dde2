package probe

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

const sampleTable = `40 9 40 S 150 700 10 do_wait salt-minion
41 40 41 T 0 701 0 0 deploy --password=hunter2
42 1 41 S 0 702 0 pipe_write yes
50 9 50 R 1 703 0 0 another job
not a row
end`

func TestATreeHoldsChildrenAndOrphansButNoOtherJob(t *testing.T) {
	table, ok := ReadProcessTable(&Answer{Value: sampleTable})
	var rows []string
	for _, p := range table.Tree(nil, 40) {
		rows = append(rows, fmt.Sprint(p.PID, "|", p.Status, "|", p.CPU, "|", p.WaitsIn, "|", p.Command))
	}
	const want = "40|sleeping|1.5|do_wait|salt-minion, 41|stopped|0||deploy --password=********, 42|sleeping|0|pipe_write|yes"
	if got := strings.Join(rows, ", "); !ok || got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAWholeTableIsBelieved(t *testing.T) {
	for _, a := range []*Answer{nil, {Value: true}, {Value: sampleTable[:50]}, {Value: sampleTable, Failure: "refused"},
		{Value: "40 9 40 S 1 7 0 0 deploy backend"}} {
		if _, ok := ReadProcessTable(a); ok {
			t.Errorf("%+v was believed", a)
		}
	}
}

func TestTheScriptDescribesARealProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	child := exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()
	for kind, want := range map[string]int{"any": 1, "salt": 0} {
		argv := processTableArguments(kind, []int{child.Process.Pid}).Strings("cmd")
		printed, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).Output()
		table, ok := ReadProcessTable(&Answer{Value: string(printed)})
		if err != nil || !ok || len(table) != want || want == 1 && (table[0].Command != "sleep 600" || table[0].Born == "") {
			t.Errorf("%s: got %+v, %v from %q", kind, table, err, printed)
		}
	}
}

func FuzzProcessTable(f *testing.F) {
	f.Add(sampleTable, 40)
	f.Add("2 3 3 S NaN 1 -1 0 a\n3 2 2 Z 99999999999999999999 1 0 0\nend", 2)
	f.Fuzz(func(t *testing.T, text string, root int) {
		table, _ := ReadProcessTable(&Answer{Value: text})
		tree := table.Tree(nil, root)
		if _, err := json.Marshal(tree); err != nil || len(tree) > MaxProcesses || len(tree) > 0 && tree[0].PID != root {
			t.Errorf("got %+v, %v", tree, err)
		}
		for _, p := range tree {
			if p.PID <= 1 { // to kill, these mean init, a group, or everything
				t.Errorf("pid %d could be signalled", p.PID)
			}
		}
	})
}
