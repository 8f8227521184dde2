package jobs

import (
	"context"
	"errors"
	"fmt"

	"saltgate/internal/base/leader"
)

var errStalled = fmt.Errorf("%w: it waits for the database", leader.ErrUnknown)

// stalled is closed while a cluster's database does not answer. The loop may then wait for it without
// end, to learn whether its last commit was made.
func (s *Service) stalled() <-chan struct{} {
	if s.Leader == nil {
		return nil
	}
	return s.Leader.Stalled()
}

// do runs a task in the loop and waits until its changes are committed. It takes
// no context, so that a caller who leaves cannot leave a change half made. After
// [leader.ErrUnknown], the task may yet run or be committed.
func (s *Service) do(task func(t *tracker) error) error {
	done := make(chan error, 1)
	s.inbox.post(func(t *tracker) {
		if err := task(t); err != nil {
			done <- err
			return
		}
		t.afterCommit = append(t.afterCommit, func(err error) { done <- err })
	})
	select {
	case err := <-done:
		return err
	case <-s.stalled():
		return errStalled
	case <-s.stopped:
		select {
		case err := <-done:
			return err
		default:
			return ErrStopped
		}
	}
}

// amend is [Service.do] for a change to a job that exists, which holds though the store fails.
func (s *Service) amend(task func(t *tracker) error) error {
	err := s.do(task)
	if errors.Is(err, ErrStorage) {
		return fmt.Errorf("%w: %w", ErrUnsaved, err)
	}
	return err
}

// ask runs a task that changes nothing in the loop. All that was committed before
// is in the event log by then.
func (s *Service) ask(ctx context.Context, task func(t *tracker)) error {
	done := make(chan struct{})
	s.inbox.post(func(t *tracker) { task(t); close(done) })
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stalled():
		return fmt.Errorf("%w: it does not answer", ErrStorage)
	case <-s.stopped:
		return ErrStopped
	}
}
