package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

const (
	// logSlack allows for the time that a request takes, and for a connector's clock.
	logSlack = time.Second
	// unseenRunTime is allowed for a job of which only the return was seen, as of a salt-call.
	unseenRunTime = time.Minute
	logTimeout    = 5 * time.Second
)

var errNotLogged = errors.New("it has no such error from the time of the job. It may have been rotated, " +
	"or the pillar may have come from a cache")

// WithPillarErrors returns a minion's error with what the master has logged of its pillar, or else
// with why that is not known. Any other error is returned as it is.
//
// That can hold any minion's secrets, so it is only for a user with full rights. It is read anew each
// time and never stored, which keeps it out of all that others get.
func (f *Fleet) WithPillarErrors(ctx context.Context, job *jobs.Job, m *jobs.Minion) *diagnose.Finding {
	sls, withheld := diagnose.WithheldPillarErrors(m.Error)
	if !withheld || m.EndedAt == nil {
		return m.Error
	}
	q := salt.PillarQuery{SLS: sls, Since: job.CreatedAt.Add(-logSlack), Until: m.EndedAt.Add(logSlack)}
	if job.Origin == jobs.OriginMinion {
		q.Since = q.Since.Add(-unseenRunTime)
	}
	found := *m.Error
	found.Evidence = slices.Clone(found.Evidence)
	logged, err := f.pillarErrors(ctx, m.Master, q)
	if err != nil {
		return found.With("pillar_errors_unknown", fmt.Sprintf("The master's log gave no details: %v.", err))
	}
	var all []any
	for _, e := range logged {
		one := diagnose.ReadPillarError(e.SLS, e.File, e.Text, redact.New(job.Function, nil, nil).Text)
		if !slices.ContainsFunc(all, func(other any) bool { return reflect.DeepEqual(other, one) }) {
			all = append(all, one)
		}
	}
	return found.With("pillar_errors", all)
}

func (f *Fleet) pillarErrors(ctx context.Context, master string, q salt.PillarQuery) ([]salt.PillarError, error) {
	i := slices.IndexFunc(f.masters, func(s *masterState) bool { return s.master.Name() == master })
	if i < 0 {
		return nil, errors.New("the job's master is no longer configured")
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	s := f.masters[i]
	select {
	case s.logReads <- struct{}{}:
		defer func() { <-s.logReads }()
	case <-ctx.Done():
		return nil, errors.New("too many are reading it")
	}
	logged, err := s.master.PillarErrors(ctx, q)
	if err == nil && len(logged) == 0 {
		return nil, errNotLogged
	}
	return logged, err
}
