package store_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func hour(n int) time.Time { return time.Date(2026, 3, 1, n, 0, 0, 0, time.UTC) }

// endedJob is created and ends at the given hour.
func endedJob(id string, at int, minions ...string) jobs.Change {
	c := jobs.Change{Record: jobs.Record{Owner: "pam:ops", Job: jobs.Job{
		ID: id, JID: new("jid-" + id), Status: diagnose.Succeeded, Ended: true,
		Client: "local", Function: "test.ping", User: "ops", Origin: "api",
		CreatedAt: hour(at), EndedAt: new(hour(at)), Request: jobs.Request{Args: jobs.Args{"x"}, Kwargs: value.MapOf("k", true)},
	}}}
	for _, minion := range minions {
		c.Minions = append(c.Minions, jobs.MinionRecord{Minion: jobs.Minion{ID: minion, Status: diagnose.Succeeded}})
	}
	return c
}

func openJob(id string, at int) jobs.Change {
	c := endedJob(id, at)
	c.Record.Unsettled, c.Record.Job.Ended, c.Record.Job.EndedAt, c.Record.Job.Status = true, false, nil, diagnose.Running
	return c
}

func commitJobs(t *testing.T, db *tables, changes ...jobs.Change) {
	t.Helper()
	must(t, db.Commit(t.Context(), jobs.Batch{Changes: changes}))
}

func readJobs[T any](t *testing.T, db *tables, get func(jobs.Reader) (T, error)) (got T) {
	t.Helper()
	must(t, db.Read(t.Context(), func(r jobs.Reader) (err error) {
		got, err = get(r)
		return err
	}))
	return got
}

func idsOf(records []jobs.Record) string {
	var ids []string
	for _, rec := range records {
		ids = append(ids, rec.Job.ID)
	}
	return strings.Join(ids, " ")
}

func listJobs(t *testing.T, db *tables, q jobs.Query) []jobs.Record {
	t.Helper()
	return readJobs(t, db, func(r jobs.Reader) ([]jobs.Record, error) { return r.Jobs(q) })
}

func TestAJobComesBackAsItWasAfterARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		c := endedJob("a", 1, "wéb 1")
		rec, part := &c.Record, &c.Minions[0]
		rec.Key, rec.SealedRequest, rec.Unsettled, rec.Extras, rec.Fingerprint, rec.Position = "key", []byte{0, 255}, true, 1, "f", 1
		rec.Job.Target, rec.Job.Labels = jobs.Target{List: []string{"wéb 1"}}, map[string]string{"ticket": "OPS-1"}
		rec.Job.Request.Args = jobs.Args{value.BigInt("123456789012345678901234567890"), uint64(math.MaxUint64), 1.0, nil, "a\x00b"}
		rec.Job.Request.Kwargs, rec.Job.Request.Timeout = value.MapOf("z", int64(1), "a", "2"), jobs.Seconds(1500*time.Millisecond)
		part.Extra, part.Returned, part.Sealed = true, true, []byte{1}
		part.Minion.Error = diagnose.NewFinding(diagnose.Hung, diagnose.Inferred, diagnose.Yes, "It hangs.", "z", int64(1), "a", []any{"b"})
		sightings := map[string]jobs.LastSeen{"wéb 1": {At: hour(1), Companion: "1.0.0"}}
		db := open()
		must(t, errors.Join(db.Commit(t.Context(), jobs.Batch{Changes: []jobs.Change{c}, LastSeen: sightings}), db.Close()))

		db = open()
		for _, id := range []string{"a", "jid-a"} {
			if diff := cmp.Diff(*rec, readJobs(t, db, func(r jobs.Reader) (jobs.Record, error) { return r.Job(id) })); diff != "" {
				t.Errorf("by %s: %s", id, diff)
			}
		}
		parts := readJobs(t, db, func(r jobs.Reader) ([]jobs.MinionRecord, error) { return r.Minions("a", jobs.MinionQuery{}) })
		if diff := cmp.Diff(c.Minions, parts) + cmp.Diff(sightings, readJobs(t, db, jobs.Reader.LastSeen)); diff != "" {
			t.Error(diff)
		}
		if listJobs(t, db, jobs.Query{})[0].SealedRequest != nil {
			t.Error("a list carries the sealed request")
		}
	})
}

func TestAnUpdateLeavesWhatItDoesNotName(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		c := endedJob("a", 1, "web1")
		c.Record.SealedRequest, c.Minions[0].Output = []byte("sealed"), []byte("output")
		c.Record.Job.Labels, c.Record.Job.Causes = map[string]string{"team": "web"}, []jobs.Cause{{Code: diagnose.Timeout}}
		commitJobs(t, db, c)
		c.Record.SealedRequest, c.Minions[0].Output, c.Minions[0].Result, c.Record.Job.Causes = nil, nil, []byte("result"), nil
		commitJobs(t, db, c)
		got := readJobs(t, db, func(r jobs.Reader) (string, error) {
			rec, _ := r.Job("a")
			result, output, err := r.Payload("a", "web1")
			return fmt.Sprintf("%s %s %s", rec.SealedRequest, result, output), err
		})
		if got != "sealed result output" {
			t.Errorf("got %q", got)
		}
		byCause := listJobs(t, db, jobs.Query{Cause: "timeout"})
		byLabel := listJobs(t, db, jobs.Query{Labels: []string{"team"}})
		if len(byCause) != 0 || len(byLabel) != 1 {
			t.Errorf("%d jobs have the replaced cause, and %d the label", len(byCause), len(byLabel))
		}
	})
}

func TestABatchIsWrittenWholeOrNotAtAll(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		commitJobs(t, db, endedJob("a", 1))
		bad := endedJob("c", 1, "web1")
		bad.Minions[0].Minion.Progress = &jobs.Progress{Last: &diagnose.State{Duration: math.NaN()}}
		err := db.Commit(t.Context(), jobs.Batch{Deleted: []string{"a"}, Changes: []jobs.Change{endedJob("b", 1), bad}})
		if got := idsOf(listJobs(t, db, jobs.Query{})); err == nil || got != "a" {
			t.Errorf("got %q after %v", got, err)
		}
	})
}

func TestAReadSeesOneMomentAndHoldsUpNoWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		commitJobs(t, db, endedJob("a", 1))
		during := readJobs(t, db, func(r jobs.Reader) ([]jobs.Record, error) {
			_, err := r.Job("a")
			must(t, err)
			commitJobs(t, db, endedJob("b", 2))
			return r.Jobs(jobs.Query{})
		})
		if got := idsOf(during) + ", " + idsOf(listJobs(t, db, jobs.Query{})); got != "a, b a" {
			t.Errorf("got %q", got)
		}
	})
}

func TestFiltersAndPaging(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		a, b, c, d := endedJob("a", 1, "web1", "web2"), endedJob("b", 2, "web2"), endedJob("c", 3), endedJob("d", 4, "web1")
		a.Record.Job.Labels = map[string]string{"team": "web", "ticket": "1"}
		b.Record.Job.Labels = map[string]string{"team": "db"}
		d.Record.Job.Labels = map[string]string{"team": "web"}
		b.Record.Job.Status, b.Record.Job.Function = diagnose.Failed, "state.apply"
		b.Record.Job.Causes = []jobs.Cause{{Code: diagnose.Hung}, {Code: diagnose.Timeout}}
		c.Record.Job.Client, c.Record.Job.Origin, c.Record.Job.User, c.Record.Job.Function = "runner", "reactor", "Reactor", "state.orch"
		d.Record.Job.Parent = new("c")
		commitJobs(t, db, a, b, c, d)
		for _, c := range []struct {
			q    jobs.Query
			want string
		}{
			{jobs.Query{}, "d c b a"},
			{jobs.Query{Status: "failed"}, "b"},
			{jobs.Query{User: "Reactor"}, "c"},
			{jobs.Query{User: "' OR 1 --"}, ""},
			{jobs.Query{Origin: "api"}, "d b a"},
			{jobs.Query{Client: "runner"}, "c"},
			{jobs.Query{Parent: "c"}, "d"},
			{jobs.Query{Function: "state.apply"}, "b"},
			{jobs.Query{Function: "state.*"}, "c b"},
			{jobs.Query{Function: "state.[!a]*"}, "c"},
			{jobs.Query{Minion: "web1"}, "d a"},
			{jobs.Query{Minion: "web2", Status: "succeeded"}, "a"},
			{jobs.Query{Cause: "timeout"}, "b"},
			{jobs.Query{Labels: []string{"team"}}, "d b a"},
			{jobs.Query{Labels: []string{"team=web"}}, "d a"},
			{jobs.Query{Labels: []string{"team=web", "ticket"}}, "a"},
			{jobs.Query{Labels: []string{"team"}, Cause: "hung"}, "b"},
			{jobs.Query{Labels: []string{"team"}, Minion: "web2"}, "b a"},
			{jobs.Query{Since: hour(2), Until: hour(4)}, "c b"},
		} {
			var paged []jobs.Record
			for q := c.q; len(paged) < 10; q.Before = paged[len(paged)-1].Position {
				q.Limit = 1
				page := listJobs(t, db, q)
				paged = append(paged, page...)
				if len(page) != 1 {
					break
				}
			}
			if got := idsOf(listJobs(t, db, c.q)); got != c.want || idsOf(paged) != c.want {
				t.Errorf("%+v gave %q, and in pages %q; want %q", c.q, got, idsOf(paged), c.want)
			}
		}
	})
}

func TestPartQueries(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		job := endedJob("a", 1, "d", "c", "b", "a")
		commitJobs(t, db, job, endedJob("other", 1, "e"))
		job.Minions[1].Minion.Status, job.Minions[1].Minion.Error = diagnose.Failed, &diagnose.Finding{Code: diagnose.Hung}
		job.Minions[2].Minion.Status = diagnose.Unknown
		commitJobs(t, db, job)
		for q, want := range map[jobs.MinionQuery]string{
			{}: "abcd", {WorstFirst: true}: "cbad", {After: "a", Limit: 2}: "bc", {Status: "succeeded"}: "ad",
			{Cause: "hung"}: "c", {Minion: "b"}: "b", {Minion: "e"}: "",
		} {
			var got strings.Builder
			for _, p := range readJobs(t, db, func(r jobs.Reader) ([]jobs.MinionRecord, error) { return r.Minions("a", q) }) {
				got.WriteString(p.Minion.ID)
			}
			if got.String() != want {
				t.Errorf("%+v gave %q, want %q", q, &got, want)
			}
		}
	})
}

func TestASummaryTellsWhichMinionsHaveStalled(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, job := open(), endedJob("a", 1, "busy", "idle")
		busy, idle := &job.Minions[0].Minion, &job.Minions[1].Minion
		busy.Status, idle.Status = diagnose.Running, diagnose.Running
		idle.Warnings = []*diagnose.Finding{{Code: diagnose.Stalled}}
		commitJobs(t, db, job)
		got := readJobs(t, db, func(r jobs.Reader) ([]jobs.MinionRecord, error) {
			return r.Minions("a", jobs.MinionQuery{SummaryOnly: true})
		})
		if got[0].Minion.Summary(false).Stalled || !got[1].Minion.Summary(false).Stalled {
			t.Errorf("got %+v, want only idle to have stalled", got)
		}
	})
}

func TestAKeyBelongsToOneOwnerForATime(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		c := endedJob("a", 2)
		c.Record.Key = "k"
		commitJobs(t, db, c)
		find := func(owner string, since int) error {
			return db.Read(t.Context(), func(r jobs.Reader) error { _, err := r.JobByKey(owner, "k", hour(since)); return err })
		}
		own, other, old := find("pam:ops", 2), find("ldap:ops", 2), find("pam:ops", 3)
		if own != nil || !errors.Is(other, jobs.ErrNotFound) || !errors.Is(old, jobs.ErrNotFound) {
			t.Errorf("its owner got %v, another user %v, and a later request %v", own, other, old)
		}
	})
}

func TestUnsettledJobsAreTheOpenAndTheLatelyUnanswered(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		old, recent := endedJob("old", 1), endedJob("recent", 5)
		old.Record.Unsettled, recent.Record.Unsettled = true, true
		commitJobs(t, db, openJob("open", 0), old, recent, endedJob("done", 6))
		if got := readJobs(t, db, func(r jobs.Reader) ([]string, error) { return r.Unsettled(hour(3)) }); fmt.Sprint(got) != "[open recent]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestPrune(t *testing.T) {
	for _, c := range []struct {
		name                    string
		before, keep, keysSince int
		want                    string
	}{
		{"nothing goes within both limits", 0, 100, 0, "f e d long keyed open a"},
		{"age counts from the end", 6, 100, 0, "f e long keyed open"},
		{"the newest are kept by count", 0, 2, 0, "f e keyed open"},
		{"a key that has expired keeps nothing", 0, 2, 4, "f e open"},
		{"an open job outlasts every limit", 23, 0, 23, "open"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, open func() *tables) {
				db := open()
				keyed, long := endedJob("keyed", 3), endedJob("long", 4)
				keyed.Record.Key, long.Record.Job.EndedAt = "k", new(hour(9))
				commitJobs(t, db, endedJob("a", 1), openJob("open", 2), keyed, long, endedJob("d", 5), endedJob("e", 6), endedJob("f", 7))
				deleted, err := db.Prune(t.Context(), hour(c.before), c.keep, hour(c.keysSince))
				if left := listJobs(t, db, jobs.Query{}); idsOf(left) != c.want || deleted != 7-len(left) || err != nil {
					t.Errorf("left %q after deleting %d, %v; want %q", idsOf(left), deleted, err, c.want)
				}
			})
		})
	}
}

func TestPruneGoesOnUntilNothingOfTheJobsIsLeft(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		changes := make([]jobs.Change, 101) // more than two steps
		for i := range changes {
			c := endedJob(fmt.Sprint(i), 1, "web1")
			c.Record.SealedRequest, c.Minions[0].Result, c.Record.Job.Labels = []byte{1}, []byte("true"), map[string]string{"a": "b"}
			c.Minions[0].Output = []byte("[]")
			changes[i] = c
		}
		commitJobs(t, db, changes...)
		if deleted, err := db.Prune(t.Context(), hour(2), 1000, hour(2)); deleted != len(changes) || err != nil {
			t.Errorf("deleted %d, %v", deleted, err)
		}
		for _, table := range []string{"jobs", "requests", "marks", "parts", "results", "outputs", "listing", "kinds", "spans"} {
			if rows := scalar(t, db.SQL(), "SELECT count(*) FROM "+table); rows != "0" {
				t.Errorf("%s has %s rows left", table, rows)
			}
		}
	})
}

func TestAPartIsAsItWasLastSaved(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		c, problem := endedJob("a", 1), diagnose.NewFinding(diagnose.Hung, diagnose.Inferred, diagnose.Yes, "It hangs.", "idle", "9s")
		var result []byte
		for _, part := range []jobs.MinionRecord{
			{Minion: jobs.Minion{Status: diagnose.Pending}},
			{Minion: jobs.Minion{Status: diagnose.Pending}, Sent: &jobs.PublishRecord{Publish: 2}},
			{Minion: jobs.Minion{Status: diagnose.Pending}},
			{Minion: jobs.Minion{Status: diagnose.Running, StartedAt: new(hour(1))}, Result: []byte("first"), Extra: true},
			{Minion: jobs.Minion{Status: diagnose.Failed, Changed: true, Outcome: jobs.Outcome{Error: problem}}, Result: []byte("second")},
			{Minion: jobs.Minion{Status: diagnose.Succeeded, Companion: "1"}},
		} {
			part.Minion.ID = "web1"
			c.Minions = []jobs.MinionRecord{part}
			if part.Result != nil {
				result = part.Result
			}
			commitJobs(t, db, c)
			must(t, db.Read(t.Context(), func(r jobs.Reader) error {
				whole, wholeErr := r.Minions("a", jobs.MinionQuery{Status: string(part.Minion.Status)})
				brief, briefErr := r.Minions("a", jobs.MinionQuery{SummaryOnly: true})
				stored, _, err := r.Payload("a", "web1")
				m := part.Minion
				part.Result = nil
				wantBrief := jobs.MinionRecord{
					Minion: jobs.Minion{ID: m.ID, Status: m.Status, Changed: m.Changed, Outcome: jobs.Outcome{Error: m.Error}},
					Extra:  part.Extra,
				}
				if diff := cmp.Diff([]any{[]jobs.MinionRecord{part}, []jobs.MinionRecord{wantBrief}, result}, []any{whole, brief, stored}); diff != "" {
					t.Error(diff)
				}
				return errors.Join(wholeErr, briefErr, err)
			}))
		}
	})
}
