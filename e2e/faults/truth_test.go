package faults

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// judge compares the history with the marks, the outages and the master's own job cache.
// A verdict may be wrong for a time, while the return that replaces it is on its way.
func (c *chaos) judge() {
	config, err := salt.LoadConfig(c.lab.ConfigDir())
	harness.Must(c.t, err)
	master, client := salt.New(config, nil), c.gateway.Login(c.t, harness.Admin)
	end := time.Now().Add(harness.Timeout / 2)
	for {
		var wrong []string
		verdicts := map[string]int{}
		for _, o := range c.requests {
			listed := client.List("label=name=" + o.name)
			if o.id == "" {
				verdicts["refused"]++
				if len(listed)+c.marks.runs(o.name, steady)+c.marks.runs(o.name, frail) > 0 {
					wrong = append(wrong, o.name+" was refused, yet it ran or is in the history")
				}
				continue
			}
			job := client.Job(o.id)
			if !job.Ended || len(listed) != 1 {
				wrong = append(wrong, fmt.Sprintf("%s has not ended, or made %d jobs: %s", o.name, len(listed), harness.Show(job)))
			}
			for _, id := range o.minions {
				m := minionOf(job, id)
				verdicts[verdictName(m)]++
				if why := c.wrongVerdict(o, job, m, c.cached(master, job, m)); why != "" {
					wrong = append(wrong, fmt.Sprintf("%s on %s %s: %s", o.name, id, why, harness.Show(job)))
				}
			}
		}
		if len(wrong) > 0 && time.Now().Before(end) {
			time.Sleep(time.Second)
			continue
		}
		for _, text := range wrong {
			c.t.Error(text)
		}
		c.t.Logf("%d jobs, %d faults; verdicts: %v", len(c.requests), len(c.outages), verdicts)
		return
	}
}

// minionOf gives a minion that the job does not list the job's own verdict.
func minionOf(job jobs.Job, id string) jobs.Minion {
	if i := slices.IndexFunc(job.Minions, func(m jobs.Minion) bool { return m.ID == id }); i >= 0 {
		return job.Minions[i]
	}
	return jobs.Minion{ID: id, Status: job.Status, Outcome: job.Outcome}
}

func verdictName(m jobs.Minion) string {
	if m.Error == nil {
		return string(m.Status)
	}
	return fmt.Sprintf("%s/%s", m.Error.Code, m.Error.Certainty)
}

// cached reports whether the master has a minion's return.
func (c *chaos) cached(master *salt.Master, job jobs.Job, m jobs.Minion) bool {
	return slices.ContainsFunc(job.SaltJobs, func(published jobs.SaltJob) bool {
		returns, err := master.CachedReturns(c.t.Context(), published.JID, []string{m.ID})
		harness.Must(c.t, err)
		return len(returns) > 0
	})
}

// wasDown reports whether a fault affected one of the parts while the job was open.
func (c *chaos) wasDown(job jobs.Job, parts ...string) bool {
	return slices.ContainsFunc(c.outages, func(o outage) bool {
		return slices.Contains(parts, o.part) && o.until.After(job.CreatedAt) && (job.EndedAt == nil || o.from.Before(*job.EndedAt))
	})
}

// wrongVerdict says how a minion's verdict departs from the truth, or returns "".
func (c *chaos) wrongVerdict(o *jobRequest, job jobs.Job, m jobs.Minion, cached bool) string {
	runs, ends := c.marks.runs(o.name, m.ID), c.marks.read(o.name, m.ID, "end")
	healthy, returned := !c.wasDown(job, m.ID), string(m.Result) == strconv.Quote(o.name)
	switch e := m.Error; {
	case runs > 1:
		return fmt.Sprintf("ran %d times", runs)
	case m.Status == diagnose.Skipped || e != nil && e.Executed == diagnose.No:
		return unless(runs == 0, "is said not to have run, but did")
	case m.Status == diagnose.Canceled:
		return unless(o.canceled, "is called canceled, which nobody asked for")
	case m.Status == diagnose.Succeeded:
		return unless(len(ends) == 1 && returned && !o.fails, "is called a success, but was none")
	case e == nil:
		return "has no cause"
	case e.Code == diagnose.NonzeroExit:
		return unless(o.fails && returned || o.canceled, "did not fail by itself")
	case cached:
		return "lacks a return that the master has"
	case healthy && !c.wasDown(job, theMaster, theGateway) && e.Code != diagnose.Timeout:
		return unless(e.Certainty != diagnose.Confirmed, "has a confirmed cause, though nothing went wrong")
	case e.Certainty != diagnose.Confirmed || !healthy:
		return ""
	case e.Code == diagnose.MasterLost:
		return unless(c.wasDown(job, theMaster), "blames a master that was there")
	case e.Code == diagnose.SubmitUnconfirmed:
		return ""
	case e.Code == diagnose.Timeout:
		// Its process outlives the mark, and the last probe comes up to 2 s before the deadline.
		recent := len(ends) == 0 || m.EndedAt.Sub(ends[0]) < 10*time.Second
		return unless(recent || c.wasDown(job, theMaster), "had ended long before its deadline")
	}
	return "is healthy, and has a wrong confirmed cause"
}

func unless(right bool, complaint string) string {
	if right {
		return ""
	}
	return complaint
}
