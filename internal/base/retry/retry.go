// Package retry waits between attempts, and keeps a lasting failure from flooding the log.
package retry

import (
	"context"
	"time"
)

// Sleep waits for the duration. It returns false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool { return SleepOrWake(ctx, d, nil) }

// SleepOrWake is [Sleep] that also ends early when wake is ready.
func SleepOrWake(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
	return ctx.Err() == nil
}

// Until calls attempt, with pauses between, until it returns nil or ctx ends. report gets the
// first failure only. The error is that of the context.
func Until(ctx context.Context, pause time.Duration, attempt func() error, report func(error)) error {
	var outage Outage
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && outage.Began(err) {
			report(err)
		}
		Sleep(ctx, pause)
	}
	return ctx.Err()
}

// Outage follows the results of work that is repeated, so that a run of failures is logged
// once. The zero value has seen no failure. It is not safe for concurrent use.
type Outage struct{ failing bool }

// Began takes the next result, and reports whether it is the first failure since a success.
func (o *Outage) Began(err error) bool {
	began := err != nil && !o.failing
	o.failing = err != nil
	return began
}
