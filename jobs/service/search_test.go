package service_test

import (
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/search"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/history"
)

// storedJob is an ended job as an earlier version stored it, with no field that searches could lean on.
func storedJob(id string, request jobs.Request, minions ...jobs.Minion) jobs.Change {
	request.Client = jobs.ClientLocal
	job := jobs.Job{ID: id, Client: request.Client, Function: request.Function, Request: request, Ended: true}
	var change jobs.Change
	var summaries []jobs.MinionSummary
	for _, m := range minions {
		change.Minions = append(change.Minions, jobs.MinionRecord{Minion: m})
		summaries = append(summaries, m.Summary(false))
	}
	job.Summarize(summaries)
	change.Record.Job = job
	return change
}

// found lists the ids of the jobs, each with the minion that the list gives it.
func (w *world) found(as user, f history.Filter) string {
	var words []string
	for _, job := range w.list(as, f) {
		word := job.ID
		for _, m := range job.Minions {
			word += fmt.Sprintf(":%s=%s", m.ID, m.Status)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestStoredJobsAreFoundByAMinionsOwnOutcomeAndByWhatTheyDid(t *testing.T) {
	scenario(t, func(w *world) {
		fine := func(id string) jobs.Minion { return jobs.Minion{ID: id, Status: diagnose.Succeeded} }
		failed := func(id string) jobs.Minion { return jobs.Minion{ID: id, Status: diagnose.Failed} }
		changed := func(id string) jobs.Minion { return jobs.Minion{ID: id, Status: diagnose.Succeeded, Changed: true} }
		dry := jobs.Request{Function: "state.apply", Args: jobs.Args{"nginx"}, Kwargs: value.MapOf("test", true)}
		must(w.t, w.disk.Commit(w.ctx, jobs.Batch{Changes: []jobs.Change{
			storedJob("a", jobs.Request{Function: "test.echo", Args: jobs.Args{`C:\temp`}}, fine("web1"), failed("db1")),
			storedJob("b", jobs.Request{Function: "test.echo", Args: jobs.Args{"nginx"}}, failed("web1"), changed("db1")),
			storedJob("c", dry, changed("web1")),
		}}))
		yes, no := new(true), new(false)
		for _, test := range []struct {
			filter         history.Filter
			admin, limited string // who sees test.* on web*
		}{
			{history.Filter{Minion: "web1", Status: "failed"}, "b a", "b"},
			{history.Filter{Minion: "web1", MinionStatus: "failed"}, "b:web1=failed", "b:web1=failed"},
			{history.Filter{Minion: "web1", MinionStatus: "any", Status: "failed"}, "b:web1=failed a:web1=succeeded", "b:web1=failed"},
			{history.Filter{Minion: "db1", MinionStatus: "failed"}, "a:db1=failed", ""},
			{history.Filter{Minion: "db1", MinionStatus: "any"}, "b:db1=succeeded a:db1=failed", ""},
			{history.Filter{Changed: yes}, "c b", ""},
			{history.Filter{Changed: no}, "a", "b a"},
			{history.Filter{Changed: yes, Minion: "web1"}, "c", ""},
			{history.Filter{Changed: no, Minion: "web1"}, "b a", "b a"},
			{history.Filter{Changed: yes, DryRun: no}, "b", ""},
			{history.Filter{DryRun: yes}, "c", ""},
			{history.Filter{Words: search.Parse("NGINX")}, "c b", "b"},
			{history.Filter{Words: search.Parse(`c:\temp`)}, "a", "a"},
		} {
			w.equal(w.found(admin, test.filter), test.admin)
			w.equal(w.found(limited, test.filter), test.limited)
		}
	})
}

func TestASearchCannotGuessASecret(t *testing.T) {
	scenario(t, func(w *world) {
		masked := w.submit(ops, `{"target": "web1", "function": "test.arg", "args": ["open"], "kwargs": {"password": "`+secret+`"}}`)
		w.submit(ops, `{"target": "web1", "function": "test.arg", "args": ["open", "`+secret+`"], "sensitive": true}`)
		for _, as := range []user{ops, admin} {
			w.equal(w.found(as, history.Filter{Words: search.Parse("open")}), masked.ID)
			w.equal(w.found(as, history.Filter{Words: search.Parse(secret)}), "")
			w.equal(w.found(as, history.Filter{Words: search.Parse("password=" + secret[:1])}), "")
		}
	})
}

func TestASearchOfLargeArgumentsGoesOnOverSeveralPages(t *testing.T) {
	scenario(t, func(w *world) {
		var batch jobs.Batch
		for n := range 22 {
			request := jobs.Request{Function: "test.echo", Args: jobs.Args{fmt.Sprintf("<%d>", n), strings.Repeat("x", 512<<10)}}
			batch.Changes = append(batch.Changes, storedJob(fmt.Sprint(n), request))
		}
		must(w.t, w.disk.Commit(w.ctx, batch))
		oldest := history.Filter{Words: search.Parse("<0>")}
		page, err := w.List(w.ctx, admin, oldest)
		must(w.t, err)
		if len(page.Items) > 0 || page.Next == nil {
			w.t.Fatalf("one request searched all of 11 MiB, and found %d jobs", len(page.Items))
		}
		oldest.Cursor = *page.Next
		w.equal(w.found(admin, oldest), "0")
	})
}

func TestAListCountsTheStalledMinionsThatItsReaderSees(t *testing.T) {
	scenario(t, func(w *world) {
		stalled := func(as user) int { return w.list(as, history.Filter{})[0].Counts.Stalled }
		w.showsProcess(never)
		job := w.submit(ops, `{"target": "web1", "function": "test.sleep"}`)
		w.pass(5)
		w.equal(stalled(admin), 0)
		w.pass(115)
		w.want(job, "running web1=running+stalled")
		w.equal(stalled(admin), 1)
		w.returns(job, "web1", true, 0)
		w.equal(stalled(admin), 0)

		stuck := func(id string) jobs.Minion {
			warning := diagnose.NewFinding(diagnose.Stalled, diagnose.Inferred, diagnose.Yes, "It is idle.")
			return jobs.Minion{ID: id, Status: diagnose.Running, Outcome: jobs.Outcome{Warnings: []*diagnose.Finding{warning}}}
		}
		both := storedJob("both", jobs.Request{Function: "test.sleep"}, stuck("web1"), stuck("db1"))
		must(w.t, w.disk.Commit(w.ctx, jobs.Batch{Changes: []jobs.Change{both}}))
		w.equal([]int{stalled(admin), stalled(limited)}, []int{2, 1})
	})
}
