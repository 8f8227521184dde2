package cluster_test

import (
	"net/http"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var jobTests = suite{
	"a job spans both masters, and waits for the syndic": func(t *testing.T, w *world) {
		job := w.admin(t).Run(`{"target":"web-*","function":"test.ping","connect_timeout":60}`)
		harness.WantSuccess(t, job, "true")
		for minion, master := range map[string]string{eastMinion: "east", westMinion: "west", deepMinion: "west"} {
			if got := harness.Minion(t, job, minion).Master; got != master {
				t.Errorf("%s names the master %q, want %s", minion, got, master)
			}
		}
		if len(job.Minions) != 4 || len(job.Masters) != 2 || len(job.SaltJobs) != 2 || harness.Minion(t, job, bothMinion).Master == "" {
			t.Errorf("got %s", harness.Show(job))
		}
	},
	"the shared minion runs a job once": func(t *testing.T, w *world) {
		m := harness.NewJournal(t)
		harness.WantSuccess(t, w.admin(t).Run(m.Job(ownMinions, "none", "")), "")
		m.WantOnce(t, ownMinions...)
	},
	"each master authorises its own part": func(t *testing.T, w *world) {
		c, m := w.Follower(t).Login(t, regional), harness.NewJournal(t)
		job := c.Run(m.Job(ownMinions, "none", `,"masters":["west","east"]`))
		for _, share := range job.Masters {
			if share.Name == "west" {
				harness.WantError(t, share.Error, diagnose.NotAuthorized)
			} else if share.Error != nil {
				t.Errorf("east refused: %s", harness.Show(share))
			}
		}
		m.WantOnce(t, eastMinions...)
		if job.Status != diagnose.Failed || len(job.Masters) != 2 || job.Counts.Succeeded != 2 {
			t.Errorf("got %s", harness.Show(job))
		}
		c.Post("/v1/jobs", m.Job(ownMinions, "none", `,"masters":["west"]`)).Want(http.StatusForbidden)
	},
	"a user of one master runs and sees only its part": func(t *testing.T, w *world) {
		c := w.Follower(t).Login(t, western)
		whole := w.admin(t).Submit(`{"target":%s,"target_type":"list","function":"test.ping","connect_timeout":60}`,
			harness.Show([]string{eastMinion, westMinion}))
		m := harness.NewJournal(t)
		harness.WantSuccess(t, c.Run(m.Job([]string{bothMinion, westMinion}, "none", "")), "")
		m.WantOnce(t, bothMinion, westMinion)
		w.admin(t).Wait(whole.ID)
		if seen := c.Job(whole.ID); !seen.Partial || harness.Only(t, seen).ID != westMinion || len(seen.Masters) != 1 {
			t.Errorf("got %s", harness.Show(seen))
		}
		c.Post("/v1/jobs", eastPing).Want(http.StatusForbidden)
		c.Get("/v1/jobs/" + whole.ID + "/minions/" + eastMinion).Want(http.StatusNotFound)
	},
	"a wait sees the end, and a cancel ends the process": func(t *testing.T, w *world) {
		c := w.admin(t)
		job := c.Submit(`{"target":%q,"function":"cmd.run","args":["sleep $((7414))"],"connect_timeout":60%s}`, eastMinion, onEast)
		c.Started(job)
		harness.Eventually(t, "the command runs", func() bool { return harness.Running("sleep 7414") })
		c.Post("/v1/jobs/"+job.ID+"/cancel", "").Want(http.StatusAccepted)
		job = c.Wait(job.ID)
		if harness.Only(t, job).Status != diagnose.Canceled || harness.Running("sleep 7414") {
			t.Errorf("got %s", harness.Show(job))
		}
		c.Post("/v1/jobs/"+job.ID+"/cancel", "").Problem(http.StatusConflict, "job_ended")
	},
	"a runner returns, and another is canceled": func(t *testing.T, w *world) {
		c := w.admin(t)
		sleeper := c.Submit(`{"client":"runner","function":"test.sleep","args":[300]}`)
		job := c.Run(`{"client":"runner","function":"config.get","args":["order_masters"],"masters":["west"]}`)
		harness.WantSuccess(t, job, "")
		if string(job.Result) != "true" {
			t.Errorf("west's runner gave %s", harness.Show(job))
		}
		process := "jid=" + *sleeper.JID
		harness.Eventually(t, "the runner runs", func() bool { return harness.Running(process) })
		job = c.Cancel(sleeper.ID)
		if job.Status != diagnose.Canceled || job.MayBeRunning || harness.Running(process) {
			t.Errorf("got %s", harness.Show(job))
		}
	},
	"a result of several MB arrives whole": func(t *testing.T, w *world) {
		c := w.admin(t)
		job := c.Run(`{"target":%q,"function":"fault.large","args":[5],"connect_timeout":60%s}`, eastMinion, onEast)
		harness.WantSuccess(t, job, "")
		var minion jobs.Minion
		c.Get("/v1/jobs/" + job.ID + "/minions/" + eastMinion).Want(http.StatusOK).Into(&minion)
		if want := len(`{"blob":""}`) + 5<<20; len(minion.Result) != want {
			t.Errorf("the result has %d bytes, want %d", len(minion.Result), want)
		}
	},
}
