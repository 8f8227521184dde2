package service

import (
	"context"
	"slices"
	"time"

	"saltgate/internal/salt"
	"saltgate/jobs"
	"saltgate/jobs/access"
	"saltgate/jobs/caller"
)

// Call is a job whose submitter takes the returns as Salt gave them, and not as the history
// keeps them. It is not safe for concurrent use.
type Call struct {
	viewer  jobs.Viewer
	request jobs.Request
	caller  *caller.Caller
	close   func()
	stopped <-chan struct{}
	// relay ends, with the reason, if the answers come from another gateway and no longer can.
	relay context.Context
}

// Call is [Service.Submit] for such a submitter, who must close the result. It goes to the first master.
func (s *Service) Call(ctx context.Context, v jobs.Viewer, r jobs.Request) (*Call, error) {
	c := s.newCall(v, s.masters.OnFirst(r))
	var err error
	if s.isLeader() {
		err = s.callHere(ctx, c)
	} else {
		err = s.onLeader.calls.callOnLeader(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Service) newCall(v jobs.Viewer, r jobs.Request) *Call {
	return &Call{viewer: v, request: r, caller: caller.New(), stopped: s.loop.Stopped(), relay: context.Background()}
}

func (s *Service) callHere(ctx context.Context, c *Call) error {
	c.close = func() { s.callers.Remove(c.caller) }
	_, err := s.submitHere(ctx, c.viewer, submission{Request: c.request, caller: c.caller})
	if err != nil {
		c.Close()
	}
	return err
}

// Close lets go of the answers. The job goes on.
func (c *Call) Close() { c.close() }

// ID is the job's.
func (c *Call) ID() string { return c.caller.Job }

// Approval is the one that the job waits for, or nil.
func (c *Call) Approval() *jobs.Approval { return c.caller.Approval }

// Published is the master's reply: see [caller.Caller].
func (c *Call) Published() salt.Published { return c.caller.Published }

// Unconfirmed reports that the job was sent and the master did not reply. It may run.
func (c *Call) Unconfirmed() bool { return c.caller.Unconfirmed }

// Silent lists the minions that the master named, and that have not answered.
func (c *Call) Silent() []string { return c.caller.Silent() }

// Wait returns when the job's end is on disk, or with the context's cause. Until notBefore
// it also waits for minions that have been given up on, whose returns may yet come.
func (c *Call) Wait(ctx context.Context, notBefore time.Time) error {
	timer := time.NewTimer(time.Until(notBefore))
	defer timer.Stop()
	done, timeUp := c.caller.Done, timer.C // each is nil once it has fired
	for done != nil || timeUp != nil && len(c.Silent()) > 0 {
		select {
		case <-done:
			done = nil
		case <-timeUp:
			timeUp = nil
		case <-c.caller.News():
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.relay.Done():
			return context.Cause(c.relay)
		case <-c.stopped:
			return jobs.ErrStopped
		}
	}
	return nil
}

// Answers returns those that have come, in their order. That of a minion which the master
// did not name, and so did not check the right to, is there only within the viewer's ACL.
func (c *Call) Answers() []caller.Answer {
	return slices.DeleteFunc(c.caller.AnswersAfter(0), func(a caller.Answer) bool {
		return a.Extra && !access.MayRun(c.viewer, c.request, a.Minion)
	})
}
