package store_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/glob"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// skewed picks the first choices often and the last ones seldom.
func skewed(random *rand.Rand, choices ...string) string {
	return choices[min(int(random.ExpFloat64()*0.8), len(choices)-1)]
}

func randomJob(random *rand.Rand, n int) jobs.Change {
	c := endedJob(fmt.Sprint(n), 0, skewed(random, "web1", "web2", "db1", "db2", "lb1"))
	job := &c.Record.Job
	job.User, job.Function = skewed(random, "ann", "bob", "cy", "di", "ed"), skewed(random, "test.ping", "state.apply", "state.sls", "cmd.run")
	job.Labels = map[string]string{skewed(random, "team", "ticket", "audit"): skewed(random, "a", "b", "c")}
	if cause := skewed(random, "", "timeout", "hung"); cause != "" {
		job.Status, job.Causes = diagnose.Failed, []jobs.Cause{{Code: diagnose.Code(cause)}}
	}
	if random.IntN(100) == 0 {
		job.Parent = new("p")
	}
	// A few were created long before or after their neighbours, as when the clock is set.
	job.CreatedAt = hour(0).Add(time.Duration(n) * time.Second)
	if random.IntN(500) == 0 {
		job.CreatedAt = hour(0).Add(time.Duration(random.IntN(3000)) * time.Second)
	}
	return c
}

func randomQuery(random *rand.Rand) (q jobs.Query) {
	maybe := func(choices ...string) string {
		if random.IntN(4) > 0 {
			return ""
		}
		return choices[random.IntN(len(choices))]
	}
	q.User, q.Function, q.Status = maybe("ann", "di", "nobody"), maybe("test.ping", "state.*", "cmd.run"), maybe("failed", "succeeded")
	q.Minion, q.Cause, q.Parent = maybe("web1", "db2"), maybe("timeout", "hung"), maybe("", "p")
	q.Labels = strings.Fields(maybe("team", "audit") + " " + maybe("team=b", "ticket=a"))
	for _, bound := range []*time.Time{&q.Since, &q.Until} {
		if maybe("yes") != "" {
			*bound = hour(0).Add(time.Duration(random.IntN(2400)) * time.Second)
		}
	}
	if maybe("yes") != "" {
		q.Admits = func(k *jobs.Kind) bool { return k.User != "ann" }
	}
	q.Before, q.Limit = int64(random.IntN(2)*random.IntN(2400)), []int{0, 1, 7, 50}[random.IntN(4)]
	return q
}

// plainSearch reads every job.
func plainSearch(all []jobs.Change, q jobs.Query) (positions []int64) {
	is := func(wanted, field string) bool { return wanted == "" || wanted == field }
	for i, c := range slices.Backward(all) {
		job, position := c.Record.Job, int64(i+1)
		lacks := func(label string) bool {
			name, wanted, _ := strings.Cut(label, "=")
			return job.Labels[name] == "" || !is(wanted, job.Labels[name])
		}
		if is(q.User, job.User) && is(q.Status, string(job.Status)) && is(q.Minion, c.Minions[0].Minion.ID) &&
			(q.Function == "" || glob.Match(q.Function, job.Function)) &&
			(q.Cause == "" || job.Causes != nil && string(job.Causes[0].Code) == q.Cause) && (q.Parent == "" || job.Parent != nil) &&
			!slices.ContainsFunc(q.Labels, lacks) && !job.CreatedAt.Before(q.Since) && (q.Until.IsZero() || job.CreatedAt.Before(q.Until)) &&
			(q.Admits == nil || job.User != "ann") && (q.Before == 0 || position < q.Before) && (q.Limit == 0 || len(positions) < q.Limit) {
			positions = append(positions, position)
		}
	}
	return positions
}

// searchInParts gives each part of a search a small budget, and counts the cuts.
func searchInParts(t *testing.T, db *tables, q jobs.Query, cuts *int) (positions []int64) {
	for {
		var cut *jobs.SearchCut
		q.Budget = new(800)
		records := readJobs(t, db, func(r jobs.Reader) ([]jobs.Record, error) {
			records, err := r.Jobs(q)
			if errors.As(err, &cut) {
				err = nil
			}
			return records, err
		})
		for _, rec := range records {
			positions = append(positions, rec.Position)
		}
		if cut == nil {
			return positions
		}
		*cuts++
		q.Before, q.Limit = cut.Before, max(q.Limit-len(records), 0)
	}
}

func TestASearchFindsWhatReadingEveryJobWould(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db, random := open(), rand.New(rand.NewPCG(1, 2))
		all := make([]jobs.Change, 1224) // more than one span
		for n := range all {
			all[n] = randomJob(random, 2*n)
		}
		commitJobs(t, db, all...)
		matched, cuts := 0, 0
		for n := range 200 {
			q := randomQuery(random)
			var got []int64
			for _, rec := range listJobs(t, db, q) {
				got = append(got, rec.Position)
			}
			if want := plainSearch(all, q); !slices.Equal(got, want) {
				t.Fatalf("%+v found %v, want %v", q, got, want)
			}
			matched += min(len(got), 1)
			if n%5 == 0 && !slices.Equal(searchInParts(t, db, q, &cuts), got) {
				t.Fatalf("%+v found other jobs on small budgets than %v", q, got)
			}

			notAnn := func(k *jobs.Kind) bool { return k.User != "ann" }
			h := jobs.Histogram{Admits: notAnn, Since: q.Since, Until: q.Until, Origin: hour(0), Width: 5 * time.Minute}
			want := map[int]int{}
			for _, position := range plainSearch(all, jobs.Query{Admits: h.Admits, Since: h.Since, Until: h.Until}) {
				want[int(all[position-1].Record.Job.CreatedAt.Sub(h.Origin)/h.Width)]++
			}
			if got := readJobs(t, db, func(r jobs.Reader) (map[int]int, error) { return r.Histogram(h) }); !maps.Equal(got, want) {
				t.Fatalf("%+v counted %v, want %v", h, got, want)
			}
		}
		if matched < 100 || cuts < 5 {
			t.Errorf("only %d of the queries matched a job, and only %d were cut", matched, cuts)
		}
	})
}

func TestAJobIsFoundByWhatItIsNow(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() *tables) {
		db := open()
		want := func(status, ids string) {
			t.Helper()
			if got := idsOf(listJobs(t, db, jobs.Query{Status: status})); got != ids {
				t.Errorf("%s: got %q, want %q", status, got, ids)
			}
		}
		commitJobs(t, db, endedJob("old", 1), openJob("a", 2))
		want("running", "a")
		failed := endedJob("a", 2)
		failed.Record.Job.Status = diagnose.Failed
		commitJobs(t, db, failed)
		want("running", "")
		want("failed", "a")

		// Pruning removes two kinds, which then come back under other ids.
		_, err := db.Prune(t.Context(), hour(2), 100, hour(2))
		must(t, err)
		commitJobs(t, db, endedJob("b", 3), openJob("c", 4))
		want("succeeded", "b")
		want("running", "c")
		kinds := 0
		listJobs(t, db, jobs.Query{Admits: func(*jobs.Kind) bool { kinds++; return true }})
		if kinds != 3 {
			t.Errorf("%d kinds are in memory, want 3", kinds)
		}
	})
}
