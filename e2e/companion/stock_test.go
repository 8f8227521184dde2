package companion

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"saltgate/e2e/harness"
)

// sameAsStock lists the jobs that must end alike with and without the companion. Those of one
// entry run in order. DIR is a folder of the minion's own.
var sameAsStock = [][]string{
	// Children, threads and signals.
	{`"inside.wait_for_fork"`},
	{`"inside.wait_for_fork","args":[0.99]`},
	{`"inside.wait_for_fork","on_timeout":"kill"`},
	{`"inside.wait_for_command","stall_after":1`},
	{`"inside.wait_for_spawn"`},
	{`"inside.children","stall_after":1`},
	{`"inside.child_signals"`},
	{`"inside.join_all"`},
	{`"inside.most_threads"`},
	{`"inside.forks"`},
	{`"inside.awaited_signal"`},
	{`"inside.settings"`},
	{`"inside.generator"`},

	// Commands: what they inherit, their output and their exit codes.
	{`"cmd.run","args":["sleep 1.5; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; umask"]`},
	{
		`"cmd.run","args":["env | cut -d= -f1 | grep -vx SALTGATE_JOB | sort"]`,
		`"cmd.run","args":["/usr/bin/env"],"kwargs":{"clean_env":true}`,
		`"cmd.run_all","args":["echo out; echo err >&2; exit 3"]`,
		`"cmd.run_all","args":["kill -TERM $$"]`,
		`"cmd.retcode","args":["exit 200"]`,
		`"cmd.run","args":["no-such-program"],"kwargs":{"python_shell":false}`,
		`"cmd.run","args":["seq 50000"]`,
		`"cmd.run","args":["printf 'caf\\351\\r\\n'; cat"],"kwargs":{"stdin":"given"}`,
		`"cmd.run_bg","args":["true"]`,
		`"cmd.exec_code","args":["sh","echo code"]`,
	},
	{`"cmd.run_all","args":["for i in 1 2 3; do echo $i; echo e$i >&2; sleep 1; done"]`},
	{`"cmd.run_all","args":["exec sleep 30"],"kwargs":{"timeout":2}`},
	{`"cmd.run","args":["sleep 3; echo late"],"stall_after":1`},

	// Salt's commonly used modules.
	{
		`"state.apply","args":["healthy"],"kwargs":{"test":true}`,
		`"state.apply","args":["healthy"]`,
		`"state.apply","args":["with_set"]`,
		`"state.apply","args":["bad_render"]`,
		`"state.single","args":["file.directory","DIR/made"]`,
		`"state.show_sls","args":["failing"]`,
	},
	{
		`"file.write","args":["DIR/notes","one","two"]`,
		`"file.replace","args":["DIR/notes","two","2"]`,
		`"file.grep","args":["DIR/notes","one"]`,
		`"file.get_hash","args":["DIR/notes"]`,
		`"file.remove","args":["DIR/notes"]`,
		`"file.file_exists","args":["DIR/notes"]`,
		`"cp.get_file","args":["salt://talk.sls","DIR/copy"]`,
		`"cp.get_file_str","args":["salt://talk.sls"]`,
		`"archive.gzip","args":["DIR/copy"]`,
	},
	{
		`"grains.item","args":["os","kernel"]`,
		`"grains.get","args":["none",null]`,
		`"pillar.items"`,
		`"config.get","args":["multiprocessing"]`,
		`"saltutil.refresh_pillar"`,
		`"saltutil.is_running","args":["no.such"]`,
		`"mine.send","args":["test.ping"]`,
		`"mine.delete","args":["test.ping"]`,
		`"schedule.add","args":["yearly"],"kwargs":{"function":"test.ping","days":365,"run_on_start":false,"persist":false}`,
		`"schedule.delete","args":["yearly"],"kwargs":{"persist":false}`,
		`"event.send","args":["same/as/stock"]`,
	},
	{
		`"test.ping"`,
		`"test.false"`,
		`"test.arg_clean","args":[1,1.5,null,{"a":[true]}]`,
		`"test.retcode","args":[42]`,
		`"test.exception","args":["on purpose"]`,
		`"test.echo"`,
		`"fault.awkward"`,
		`"user.info","args":["nobody"]`,
		`"pkg.version","args":["bash"]`,
		`"network.get_hostname"`,
	},
	{`"test.sleep","args":[3],"stall_after":1`},
	{`"fault.busy","args":[1.5]`},
}

// varying matches what differs between any two runs or minions, and the frames of a traceback.
var varying = regexp.MustCompile(`"(start_time|duration|pid)":("[^"]*"|[\d.]+)|/m\d+/| at 0x[0-9a-f]+|web1|stock1|Traceback .*\\nException`)

func testSameAsStock(t *testing.T, s *stack) {
	c := s.admin.For(t)
	run := func(minion, dir string, calls []string) (outcomes []string) {
		for _, call := range calls {
			job := c.Post("/v1/jobs?wait=true", fmt.Sprintf(`{"target":%q,"function":%s}`, minion, strings.ReplaceAll(call, "DIR", dir))).Job()
			if len(job.Minions) != 1 || job.Minions[0].Retcode == nil || strings.Contains(string(job.Minions[0].Result), "is not available") {
				t.Errorf("%s did not run to its end on %s: %s", call, minion, harness.Show(job))
				return nil
			}
			m := job.Minions[0]
			outcome := fmt.Sprintf("%s, retcode %d: %s", m.Status, *m.Retcode, m.Result)
			outcomes = append(outcomes, varying.ReplaceAllString(strings.ReplaceAll(outcome, dir, "DIR"), ""))
		}
		return outcomes
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, calls := range sameAsStock {
		ours, theirs := t.TempDir(), t.TempDir()
		group.Go(func() error {
			stock := make(chan []string, 1)
			go func() { defer close(stock); stock <- run("stock1", theirs, calls) }()
			with, without := run("web1", ours, calls), <-stock
			for i := range min(len(with), len(without)) {
				if with[i] != without[i] {
					t.Errorf("%s\nwith the companion: %.2000s\nwithout it:         %.2000s", calls[i], with[i], without[i])
				}
				t.Logf("%s: %.200s", calls[i], with[i])
			}
			return nil
		})
	}
	harness.Must(t, group.Wait())
}
