package auth

import "context"

type watcher struct{ cancel context.CancelCauseFunc }

// Watch returns a context that also ends with the session. [context.Cause] is then
// [ErrTokenExpired] or [ErrTokenRevoked]. The caller must call cancel when it is done.
func (s *Sessions) Watch(ctx context.Context, p *Principal) (context.Context, context.CancelFunc) {
	ctx, stopTimer := context.WithDeadlineCause(ctx, p.ExpiresAt(), ErrTokenExpired)
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watcher{cancel}
	if cause := s.addWatcher(p.session, w); cause != nil {
		cancel(cause)
	}
	return ctx, func() {
		s.removeWatcher(p.session, w)
		stopTimer()
	}
}

func (s *Sessions) addWatcher(id string, w *watcher) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cause, ended := s.ended.Get(id); ended {
		return cause
	}
	if s.watchers[id] == nil {
		s.watchers[id] = map[*watcher]struct{}{}
	}
	s.watchers[id][w] = struct{}{}
	return nil
}

func (s *Sessions) removeWatcher(id string, w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watchers[id], w)
	if len(s.watchers[id]) == 0 {
		delete(s.watchers, id)
	}
}
