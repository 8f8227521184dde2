package jobs

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"saltgate/internal/base/value"
)

// replay returns the job that the record's idempotency key made before. If that
// request is still with the master, it waits to see whether a job comes of it.
func (s *Service) replay(ctx context.Context, v Viewer, rec *Record) (earlier Submitted, found bool, err error) {
	for rec.Key != "" {
		var first Record
		var inFlight <-chan struct{}
		var lookupErr error
		if err := s.ask(ctx, func(t *tracker) { first, inFlight, lookupErr = t.findKey(rec) }); err != nil {
			return Submitted{}, false, err
		}
		switch {
		case errors.Is(lookupErr, ErrNotFound):
			return Submitted{}, false, nil
		case lookupErr != nil:
			return Submitted{}, false, lookupErr
		case first.Fingerprint != rec.Fingerprint:
			return Submitted{}, false, ErrKeyReused
		case inFlight == nil:
			job, err := s.Get(ctx, v, first.Job.ID)
			return Submitted{Job: job, Replayed: true}, true, err
		}
		select {
		case <-inFlight:
		case <-s.stalled():
			return Submitted{}, false, errStalled
		case <-ctx.Done():
			return Submitted{}, false, ctx.Err()
		}
	}
	return Submitted{}, false, nil
}

func (t *tracker) findKey(rec *Record) (first Record, inFlight <-chan struct{}, err error) {
	if r := t.byKey[ownedKey{rec.Owner, rec.Key}]; r != nil && time.Since(r.Job.CreatedAt) < keyLifetime {
		return r.Record, r.submitting, nil
	}
	err = t.Store.Read(t.ctx, func(reader Reader) error {
		first, err = reader.JobByKey(rec.Owner, rec.Key, time.Now().Add(-keyLifetime))
		return err
	})
	if err == nil && slices.Contains(t.deleted, first.Job.ID) {
		err = ErrNotFound
	}
	return first, nil, err
}

var errKeyTaken = errors.New("another request took the idempotency key first")

// fingerprint is keyed, or it would let a reader of the database test guesses at a password.
// The order of a request's keywords does not count.
func (s *Service) fingerprint(key string, identity any) string {
	if key == "" {
		return ""
	}
	if r, ok := identity.(Request); ok {
		r.Kwargs = slices.SortedFunc(slices.Values(r.Kwargs), func(a, b value.Entry) int { return cmp.Compare(a.Key, b.Key) })
		identity = r
	}
	mac := hmac.New(sha256.New, s.Key.Derive("idempotency"))
	mac.Write(encode(identity))
	return hex.EncodeToString(mac.Sum(nil))
}
