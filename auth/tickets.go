package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	ticketLifetime = 30 * time.Second

	// Unused tickets are bounded for each user too, so that one cannot take them all.
	maxTickets        = 50_000
	maxTicketsPerUser = 1_000
)

var errBadTicket = fmt.Errorf("%w: a ticket works once, within %v; get a new one", ErrTokenInvalid, ticketLifetime)

type ticket struct {
	principal *Principal
	expires   time.Time
}

type tickets struct {
	mu      sync.Mutex                     // guards both
	unused  *simplelru.LRU[string, ticket] // oldest first
	perUser map[string]int
}

func newTickets() *tickets {
	return &tickets{unused: newLRU[ticket](maxTickets), perUser: map[string]int{}}
}

// Ticket returns a stand-in for the token that is fit for a URL, since it works once and
// only until the returned time. Too many unused ones give a [*RateLimitError].
func (s *Sessions) Ticket(p *Principal) (string, time.Time, error) {
	if err := s.check(p); err != nil {
		return "", time.Time{}, err
	}
	if s.cluster != nil {
		return s.sealTicket(p)
	}
	t := s.tickets
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropExpiredLocked()
	if t.unused.Len() >= maxTickets || t.perUser[p.ID()] >= maxTicketsPerUser {
		return "", time.Time{}, &RateLimitError{RetryAfter: ticketLifetime}
	}
	id, expires := rand.Text(), time.Now().Add(ticketLifetime)
	t.unused.Add(id, ticket{p, expires})
	t.perUser[p.ID()]++
	return id, expires, nil
}

// Redeem spends a ticket. It fails as [Sessions.Authenticate] does; a ticket that is unknown,
// spent or too old is [ErrTokenInvalid], as its session may be fine.
func (s *Sessions) Redeem(ctx context.Context, id string) (*Principal, error) {
	if s.cluster != nil {
		return s.redeemSealed(ctx, id)
	}
	t := s.tickets
	t.mu.Lock()
	t.dropExpiredLocked()
	p := t.takeLocked(id)
	t.mu.Unlock()
	if p == nil {
		return nil, errBadTicket
	}
	if err := s.check(p); err != nil {
		return nil, err
	}
	return p, nil
}

// check says why a principal's session is over, if it is.
func (s *Sessions) check(p *Principal) error {
	if !time.Now().Before(p.ExpiresAt()) {
		return ErrTokenExpired
	}
	_, err := s.remember(p.session, nil)
	return err
}

func (t *tickets) dropExpiredLocked() {
	for {
		id, oldest, found := t.unused.GetOldest()
		if !found || time.Now().Before(oldest.expires) {
			return
		}
		t.takeLocked(id)
	}
}

func (t *tickets) takeLocked(id string) *Principal {
	taken, found := t.unused.Peek(id)
	if !found {
		return nil
	}
	t.unused.Remove(id)
	user := taken.principal.ID()
	if t.perUser[user]--; t.perUser[user] == 0 {
		delete(t.perUser, user)
	}
	return taken.principal
}
