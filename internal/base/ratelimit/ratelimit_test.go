package ratelimit_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/ratelimit"
)

func TestEachKeyHasItsOwnBurstAndRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := ratelimit.New(10, ratelimit.PerMinute(6), 2)
		var allowed atomic.Int32
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				if limits.Allow("alice") {
					allowed.Add(1)
				}
			})
		}
		wg.Wait()
		if allowed.Load() != 2 {
			t.Errorf("%d of 50 events at once were allowed, want the burst of 2", allowed.Load())
		}
		if !limits.Allow("bob") {
			t.Error("alice used up bob's burst")
		}
		time.Sleep(9 * time.Second)
		if limits.Allow("alice") {
			t.Error("at 6 a minute, an event was allowed after 9 seconds")
		}
		time.Sleep(2 * time.Second)
		if !limits.Allow("alice") {
			t.Error("at 6 a minute, no event was allowed after 11 seconds")
		}
	})
}

func TestTheKeyUsedLongestAgoIsForgotten(t *testing.T) {
	limits := ratelimit.New(2, 1, 1)
	for _, key := range []string{"a", "b", "a", "c"} {
		limits.For(key)
	}
	for key, want := range map[string]bool{"a": true, "b": false, "c": true, "never used": false} {
		if _, found := limits.Lookup(key); found != want {
			t.Errorf("Lookup(%q) found = %v, want %v", key, found, want)
		}
	}
}
