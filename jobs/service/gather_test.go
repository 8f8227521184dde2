package service_test

import (
	"slices"
	"sync"
	"testing"
	"time"
)

func TestSubmitsShareCommitsOnlyWhileTheyQueueForTheMaster(t *testing.T) {
	scenario(t, func(w *world) {
		const delay = 100 * time.Millisecond
		store, request := w.watchStore(), w.request(sleepOnOne)
		w.stage(func(m *master) { m.delay = delay })
		burst := func(count int) (commits int64, slowest time.Duration) {
			before, took := store.commits.Load(), make([]time.Duration, count)
			var submitting sync.WaitGroup
			for i := range took {
				submitting.Go(func() {
					start := time.Now()
					if _, err := w.Submit(w.ctx, ops, request, ""); err != nil {
						t.Error(err)
					}
					took[i] = time.Since(start)
				})
				time.Sleep(time.Millisecond)
			}
			submitting.Wait()
			return store.commits.Load() - before, slices.Max(took)
		}
		if _, slowest := burst(8); slowest != delay {
			t.Errorf("with no queue, a submit took %v and the master %v", slowest, delay)
		}
		// Alone, each needs two commits.
		if commits, slowest := burst(60); commits > 30 || slowest > delay+60*time.Millisecond {
			t.Errorf("60 submits took %d commits, and one of them %v", commits, slowest)
		}
	})
}
