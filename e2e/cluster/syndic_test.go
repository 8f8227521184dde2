package cluster_test

import (
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var syndicTests = map[string]func(*testing.T, *harness.Client){
	"a ping waits for the minion beneath": func(t *testing.T, admin *harness.Client) {
		job := admin.For(t).Run(`{"target": "web-*", "function": "test.ping", "connect_timeout": 60}`)
		harness.WantSuccess(t, job, "true")
		for _, id := range []string{westMinion, bothMinion, deepMinion} {
			if m := harness.Minion(t, job, id); len(m.Warnings) > 0 || len(job.Minions) != 3 {
				t.Errorf("got %s", harness.Show(job))
			}
		}
	},
	"a job that outlasts syndic_wait is probed and waited for": func(t *testing.T, admin *harness.Client) {
		job := admin.For(t).Run(`{"target": %q, "function": "test.sleep", "args": [%d], "connect_timeout": 60}`, deepMinion, syndicWait+5)
		// A syndic does not pass on the request for a start event, so only a probe can have seen the start.
		harness.WantSuccess(t, job, "true")
		if harness.Only(t, job).StartedAt == nil {
			t.Errorf("the job was never seen running: %s", harness.Show(job))
		}
	},
	"a failing state is named": func(t *testing.T, admin *harness.Client) {
		job := admin.For(t).Run(`{"target": %q, "function": "state.apply", "args": ["failing"], "connect_timeout": 60}`, deepMinion)
		harness.WantError(t, harness.Minion(t, job, deepMinion).Error, diagnose.StateFailed, "root-cause")
	},
	"a cancel ends the process": func(t *testing.T, admin *harness.Client) {
		c := admin.For(t)
		job := c.Submit(`{"target": %q, "function": "cmd.run", "args": ["sleep $((7413))"], "connect_timeout": 60}`, deepMinion)
		c.Until(job.ID, func(j jobs.Job) bool { return j.Counts.Running == 1 })
		harness.Eventually(t, "the command runs", func() bool { return harness.Running("sleep 7413") })
		job = c.Cancel(job.ID)
		if harness.Only(t, job).Status != diagnose.Canceled || harness.Running("sleep 7413") {
			t.Errorf("got %s", harness.Show(job))
		}
	},
	"a list is not judged before the syndic has spoken": func(t *testing.T, admin *harness.Client) {
		job := admin.For(t).Run(`{"target": [%q, "typo"], "target_type": "list",
			"function": "test.sleep", "args": [%d], "connect_timeout": 60}`, deepMinion, syndicWait+5)
		harness.WantError(t, harness.Minion(t, job, "typo").Error, diagnose.UnknownMinion)
		if m := harness.Minion(t, job, deepMinion); m.Status != diagnose.Succeeded || len(m.Warnings) > 0 {
			t.Errorf("got %s", harness.Show(m))
		}
	},
	"the syndic's copies show no secret and no probe": func(t *testing.T, admin *harness.Client) {
		c := admin.For(t)
		stream := c.Stream("/v1/events?type=salt&type=job.ended")
		job := c.Submit(`{"target": %q, "function": "cmd.run", "args": ["sleep 8 # hush-5d1c"],
			"sensitive": true, "connect_timeout": 60}`, deepMinion)
		stream.Until(func(e events.Event) bool { return e.Type == "job.ended" && e.Job == job.ID })
		for text, want := range map[string]bool{
			"syndic/" + syndicID + "/salt/job/" + *job.JID + "/new": true, "hush-5d1c": false, "saltutil.running": false,
		} {
			if strings.Contains(stream.Text.String(), text) != want {
				t.Errorf("%q shows in the stream: %v", text, !want)
			}
		}
	},
	"a list may name the minion beneath": func(t *testing.T, admin *harness.Client) {
		job := admin.For(t).Run(`{"target": [%q, %q], "target_type": "list", "function": "test.ping", "connect_timeout": 60}`,
			deepMinion, westMinion)
		harness.WantSuccess(t, job, "true")
		if harness.Minion(t, job, deepMinion).Status != diagnose.Succeeded || len(job.Minions) != 2 {
			t.Errorf("got %s", harness.Show(job))
		}
	},
}
