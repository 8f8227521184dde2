package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/retry"
)

var errDown = errors.New("down")

func TestUntilReportsOnlyTheFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, reports := time.Now(), 0
		err := retry.Until(t.Context(), time.Second, func() error {
			if time.Since(began) < 3*time.Second {
				return errDown
			}
			return nil
		}, func(error) { reports++ })
		if err != nil || reports != 1 || time.Since(began) != 3*time.Second {
			t.Errorf("got %v after %v and %d reports, want success after 3s and 1", err, time.Since(began), reports)
		}
	})
}

func TestUntilEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		err := retry.Until(ctx, time.Hour, func() error { return errDown }, func(error) {})
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("got %v after %v, want the deadline after 1s", err, time.Since(began))
		}
	})
}

func TestAnOutageBeginsAgainAfterASuccess(t *testing.T) {
	var outage retry.Outage
	var got []bool
	for _, err := range []error{nil, errDown, errDown, nil, errDown} {
		got = append(got, outage.Began(err))
	}
	if want := []bool{false, true, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
