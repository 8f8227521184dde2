package service

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/jobs"
)

// findRepeat returns the job that the submission's idempotency key made before.
func (s *Service) findRepeat(ctx context.Context, v jobs.Viewer, sub submission) (earlier jobs.Submitted, found bool, err error) {
	if sub.Key == "" {
		return earlier, false, nil
	}
	id, err := s.tracker.FindKey(ctx, v.ID(), sub.Key, sub.Fingerprint)
	if errors.Is(err, jobs.ErrNotFound) {
		return earlier, false, nil
	}
	if err != nil {
		return earlier, false, err
	}
	job, err := s.history.Get(ctx, v, id)
	return jobs.Submitted{Job: job, Replayed: true}, true, err
}

// fingerprint is stored, so the JSON of what it takes must not change. It is keyed, or it would let
// a reader of the database test guesses at a password. The order of a request's keywords does not count.
func (s *Service) fingerprint(key string, identity any) string {
	if key == "" {
		return ""
	}
	if r, ok := identity.(jobs.Request); ok {
		r.Kwargs = slices.SortedFunc(slices.Values(r.Kwargs), func(a, b value.Entry) int { return cmp.Compare(a.Key, b.Key) })
		identity = r
	}
	mac := hmac.New(sha256.New, s.options.Key.Derive("idempotency"))
	mac.Write(jobs.Encode(identity))
	return hex.EncodeToString(mac.Sum(nil))
}
