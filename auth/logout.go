package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"saltgate/internal/salt"
)

// Logout ends a session and its streams, then asks the master to revoke the Salt token. An
// error means that the store still holds the session, so it could be back after a restart.
func (s *Sessions) Logout(ctx context.Context, p *Principal) error {
	if p.Automated() {
		return fmt.Errorf("%w: to end an API key, DELETE /v1/keys/%s", ErrNeedsLogin, p.session)
	}
	err := s.forget(ctx, p, ErrTokenRevoked)
	s.revoke(ctx, p)
	return err
}

// Refused takes note that a request with the principal's Salt token failed with
// [salt.ErrAuthentication], and returns the error to show for it.
func (s *Sessions) Refused(ctx context.Context, p *Principal) error {
	if refusal := p.somewhere(func(there *Principal) error { return there.rights().refusal }); refusal != nil {
		return refusal
	}
	if p.section != "" {
		var reasons []error
		for _, there := range p.everywhere() {
			if r := there.rights(); r.refusal == nil {
				reasons = append(reasons, there.site().delegation.refused(there.as(r.login).acting()))
			}
		}
		return reasons[max(slices.IndexFunc(reasons, func(err error) bool { return errors.Is(err, ErrNotSetUp) }), 0)]
	}
	s.Expire(ctx, p)
	return salt.ErrAuthentication
}

// Expire ends a session whose Salt token the master no longer takes, with [ErrTokenExpired].
func (s *Sessions) Expire(ctx context.Context, p *Principal) {
	if p.section != "" {
		return // it does not depend on one token
	}
	if err := s.forget(ctx, p, ErrTokenExpired); err != nil {
		s.log.WarnContext(ctx, "an expired session stays in the store", "user", p.ID(), "error", err)
	}
}

func (s *Sessions) forget(ctx context.Context, p *Principal, cause error) error {
	// Ending a session cancels the contexts of its streams, and ctx may be one of them.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	s.end(p.session, cause)
	if p.isBearer() {
		return s.bury(ctx, p)
	}
	if err := s.store.DeleteSession(ctx, p.session); err != nil {
		return fmt.Errorf("delete session: %w", err)
	}
	return nil
}

// revoke is best effort: the Salt token never left the server, and expires by itself. One
// that was minted also serves the user's other credentials, and stays.
func (s *Sessions) revoke(ctx context.Context, p *Principal) {
	if p.section != "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, there := range p.everywhere() {
		if there.ownToken() == "" {
			continue
		}
		if err := there.site().RevokeToken(ctx, there.ownToken()); err != nil {
			s.log.WarnContext(ctx, "the master did not revoke a Salt token", "user", p.ID(), "error", err)
		}
	}
}

func (s *Sessions) end(id string, cause error) {
	s.mu.Lock()
	s.live.Remove(id)
	if !s.ended.Contains(id) {
		s.ended.Add(id, cause)
	}
	watchers := s.watchers[id]
	delete(s.watchers, id)
	s.mu.Unlock()
	for w := range watchers {
		w.cancel(cause)
	}
}
