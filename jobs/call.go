package jobs

import (
	"context"
	"slices"
	"time"

	"saltgate/internal/salt"
)

// Call is a job whose submitter takes the returns as Salt gave them, and not as the history
// keeps them. It is not safe for concurrent use.
type Call struct {
	service *Service
	viewer  Viewer
	request Request
	caller  *caller
	close   func()
	// relay ends, with the reason, if the answers come from another gateway and no longer can.
	relay context.Context
}

// Call is [Service.Submit] for such a submitter, who must close the result. It goes to the first master.
func (s *Service) Call(ctx context.Context, v Viewer, r Request) (*Call, error) {
	if r = s.onFirst(r); !s.leads() {
		return s.callThere(ctx, v, r)
	}
	return s.callHere(ctx, v, r)
}

func (s *Service) onFirst(r Request) Request {
	if name := s.links[0].name; name != "" {
		r.Masters = []string{name}
	}
	return r
}

func (s *Service) newCall(v Viewer, r Request) *Call {
	c := &Call{service: s, viewer: v, request: r, relay: context.Background(), caller: &caller{heard: make(chan struct{}, 1), answered: map[string]bool{}}}
	c.close = func() { s.callers.byJob.Delete(c.caller.job) }
	return c
}

func (s *Service) callHere(ctx context.Context, v Viewer, r Request) (*Call, error) {
	c := s.newCall(v, r)
	if _, err := s.submitHere(ctx, v, order{request: r, caller: c.caller}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close lets go of the answers. The job goes on.
func (c *Call) Close() { c.close() }

// ID is the job's.
func (c *Call) ID() string { return c.caller.job }

// Approval is the one that the job was held for, or nil.
func (c *Call) Approval() *Approval { return c.caller.approval }

// Published is the master's reply. It is zero if no minion matched, if the job is sent later
// or in parts, or if the reply is [Call.Unconfirmed].
func (c *Call) Published() salt.Published { return c.caller.published }

// Unconfirmed reports that the job was sent and the master did not reply. It may run.
func (c *Call) Unconfirmed() bool { return c.caller.unconfirmed }

// Silent lists the minions that the master named, and that have not answered.
func (c *Call) Silent() []string { return c.caller.silent() }

// Wait returns when the job's end is on disk, or with the context's cause. Until notBefore
// it also waits for minions that have been given up on, whose returns may yet come.
func (c *Call) Wait(ctx context.Context, notBefore time.Time) error {
	done, patience := c.caller.done, time.NewTimer(time.Until(notBefore))
	defer patience.Stop()
	for patient := true; done != nil || patient && len(c.Silent()) > 0; {
		select {
		case <-done:
			done = nil
		case <-patience.C:
			patient = false
		case <-c.caller.heard:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.relay.Done():
			return context.Cause(c.relay)
		case <-c.service.stopped:
			return ErrStopped
		}
	}
	return nil
}

// Answers returns those that have come, in their order. That of a minion which the master
// did not name, and so did not check the right to, is there only within the viewer's ACL.
func (c *Call) Answers() []Answer {
	c.caller.mu.Lock()
	answers := slices.Clone(c.caller.answers)
	c.caller.mu.Unlock()
	return slices.DeleteFunc(answers, func(a Answer) bool { return a.Extra && checkRight(c.viewer, c.request, []string{a.Minion}) != nil })
}

// NeedsApproval reports whether the request would wait for a second person, were it a [Service.Call] now.
func (s *Service) NeedsApproval(ctx context.Context, v Viewer, r Request) (bool, error) {
	if len(s.Settings.Approvals.Rules) == 0 {
		return false, nil
	}
	vetted, err := s.vet(ctx, v, s.onFirst(r))
	return vetted.approval != nil, err
}
