package jobs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/rules/diagnose"
)

var everyStatus = []diagnose.Status{diagnose.Pending, diagnose.Running, diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown, diagnose.Skipped}

func randomFinding(random *rand.Rand) *diagnose.Finding {
	code := []diagnose.Code{diagnose.Timeout, diagnose.SubmitUnconfirmed}[random.IntN(2)]
	certainty := []diagnose.Certainty{diagnose.Inferred, diagnose.Confirmed}[min(random.IntN(20), 1)]
	return diagnose.NewFinding(code, certainty, diagnose.Yes, fmt.Sprint("Message ", min(random.IntN(20), 1)))
}

func TestARunningTallyEqualsOneMadeAfresh(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		loop := &tracker{open: map[string][]*unit{}}
		r := newRun(Record{Job: Job{Client: ClientLocal, Sensitive: round%2 == 0}}, nil)
		if round%3 == 0 { // as after a restart
			loop.attach(&unit{Minion: Minion{ID: "stored", Status: diagnose.Succeeded}, run: r})
		}
		for _, n := range random.Perm(80) {
			loop.addUnit(r, &publish{link: &link{}}, fmt.Sprint("web", n))
			for range random.IntN(3) {
				u := r.order[random.IntN(len(r.order))]
				if u.Status, u.Changed, u.Error = everyStatus[random.IntN(len(everyStatus))], random.IntN(2) == 0, nil; Rank(u.Status) < 2 {
					u.Error = randomFinding(random)
				}
				loop.save(u)
			}
			if random.IntN(30) == 0 {
				r.Job.Error = randomFinding(random)
			}
			r.recount()
			got, want, briefs := r.Job, r.Job, r.briefs()
			r.tally.summarize(&got)
			random.Shuffle(len(briefs), func(i, j int) { briefs[i], briefs[j] = briefs[j], briefs[i] })
			if summarize(&want, briefs); got.Counts != want.Counts || !cmp.Equal(got.Causes, want.Causes) {
				t.Fatal(cmp.Diff(want, got))
			}
			if random.IntN(4) > 0 { // or else the commit failed
				loop.saved(r)
			}
		}
	}
}

func TestACauseSamplesItsFirstMinionsAndQuotesTheVeryFirst(t *testing.T) {
	var briefs []brief
	for n := 'l'; n >= 'a'; n-- {
		briefs = append(briefs, brief{id: string(n), status: diagnose.Failed, err: &diagnose.Finding{Code: diagnose.Hung, Message: string(n) + " hangs."}})
	}
	job := Job{Client: ClientLocal}
	summarize(&job, briefs)
	if c := job.Causes[0]; fmt.Sprint(c.Count, c.Minions, c.Message) != "12 [a b c d e f g h i j]a hangs. (On a; the details differ on others.)" {
		t.Errorf("got %+v", c)
	}
}

// A list by status would otherwise leave out a job that a reader with narrow rights should get.
func TestAKindMayShowTheStatusOfAnyOfItsMinions(t *testing.T) {
	ended := everyStatus[2:]
	for _, problem := range []*diagnose.Finding{nil, {Code: diagnose.SubmitUnconfirmed}, {Code: diagnose.ErrorBudgetSpent}} {
		for all := range 1 << len(ended) {
			for seen := range 1 << len(ended) {
				sum := func(chosen int) Record {
					var briefs []brief
					for i, status := range ended {
						if chosen&(1<<i) != 0 {
							briefs = append(briefs, brief{id: string(status), status: status})
						}
					}
					rec := Record{Job: Job{Client: ClientLocal, Ended: true, Outcome: Outcome{Error: problem}}}
					summarize(&rec.Job, briefs)
					return rec
				}
				whole, part := sum(all), sum(all&seen)
				if kind := whole.Kind(); !kind.mayShow(string(part.Job.Status)) {
					t.Fatalf("%+v hides the status %s of %+v", kind, part.Job.Status, part.Job.Counts)
				}
			}
		}
	}
}

func TestAFleetsSightingsAreWrittenInSteps(t *testing.T) {
	s := newSightings()
	for n := range 2*sightingsStep + 1 {
		s.see(fmt.Sprint(n), "", time.Now())
	}
	var steps []int
	for due := s.due(false); due != nil; due = s.due(false) {
		steps = append(steps, len(due))
		s.saved(due)
		s.see("0", "", time.Now()) // which waits for the next round
	}
	if last := s.due(true); !slices.Equal(steps, []int{sightingsStep, sightingsStep, 1}) || len(last) != 1 || last["0"].LastSeen.IsZero() {
		t.Errorf("wrote %v, and at the close %v", steps, last)
	}
}
