package reactor_test

import (
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"

	"saltgate/events"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

// tagWatcher sees every tag, but the jobs of only some masters.
type tagWatcher struct {
	admin
	seesJobsOf map[string]bool
	master     string
}

func (v tagWatcher) On(master string) jobs.Viewer {
	v.master = master
	return v
}

func (v tagWatcher) SeesAllJobs() bool { return v.seesJobsOf[v.master] }

// lastUpdate makes a reaction with one job, and returns its newest reaction.updated.
func lastUpdate(w *world) *events.Event {
	reader, _ := w.events.After("")
	w.fire(1)
	w.runner("1", "test.arg")
	updates := eventsOf(reader, events.TypeReaction)
	return updates[len(updates)-1]
}

func present(t *testing.T, e *events.Event, v jobs.Viewer) (shown reactor.Reaction) {
	if err := json.Unmarshal(e.Subject.(jobs.Audience).Present(v, e).Data, &shown); err != nil {
		t.Error(err)
	}
	return shown
}

func TestStreamsShareOneReadOfAReactionsJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, runnerRule)
		update := lastUpdate(w)
		w.locked(func() { w.jobReads = 0 })
		var streams sync.WaitGroup
		for range 1000 {
			streams.Go(func() {
				if shown := present(t, update, admin{}); len(shown.Jobs) != 1 || shown.Partial {
					t.Errorf("got %+v", shown)
				}
			})
		}
		streams.Wait()
		w.locked(func() {
			if w.jobReads != 1 {
				t.Errorf("the job was read %d times", w.jobReads)
			}
		})
	})
}

func TestTheSharedReadShowsNoJobBeyondAViewersRights(t *testing.T) {
	for name, test := range map[string]struct {
		job    string // as JSON
		viewer tagWatcher
	}{
		"a viewer who sees no jobs": {`{"id": "j_1"}`, tagWatcher{}},
		"a job of another master":   {`{"id": "j_1", "masters": [{"name": "west"}]}`, tagWatcher{seesJobsOf: map[string]bool{"": true}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, runnerRule)
				update := lastUpdate(w)
				var job jobs.Job
				if err := json.Unmarshal([]byte(test.job), &job); err != nil {
					t.Fatal(err)
				}
				w.locked(func() { w.jobs[job.ID] = job })
				for _, want := range []int{0, 1, 0} {
					viewer := []jobs.Viewer{test.viewer, admin{}}[want]
					if shown := present(t, update, viewer); len(shown.Jobs) != want {
						t.Errorf("a %T got %d jobs", viewer, len(shown.Jobs))
					}
				}
			})
		})
	}
}
