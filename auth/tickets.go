package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"saltgate/internal/base/seal"
)

const (
	ticketLifetime = 30 * time.Second
	// clockSkew is how much longer a cluster remembers a spent ticket, as its gateways' clocks may differ.
	clockSkew = 5 * time.Minute
)

var errBadTicket = fmt.Errorf("%w: a ticket works once, within %v; get a new one", ErrTokenInvalid, ticketLifetime)

// ticket is what its holder has, sealed.
type ticket struct {
	ID         string    `json:"ID"`
	Credential string    `json:"Credential"`
	Expires    time.Time `json:"Expires"`
}

// Tickets stand in for a token in a URL, where it may be logged. Each works once, and briefly.
// Nothing is kept of a ticket until it is spent.
type Tickets struct {
	credentials *Credentials
	key         *seal.Key
	label       string // under which tickets are sealed
	// spend reports whether a ticket is used for the first time.
	spend func(context.Context, ticket) (bool, error)
}

func newTickets(options Options, credentials *Credentials) *Tickets {
	if cluster := options.Cluster; cluster != nil {
		spend := func(ctx context.Context, t ticket) (bool, error) {
			return cluster.Claim(ctx, "ticket "+t.ID, t.Expires.Add(clockSkew))
		}
		return &Tickets{credentials: credentials, key: options.Key, label: "ticket", spend: spend}
	}
	// A single gateway notes spent tickets in memory, so that streams open while its disk is full.
	// A restart forgets them, so each run has a label of its own, and takes no ticket of an earlier one.
	return &Tickets{credentials: credentials, key: options.Key, label: "ticket " + rand.Text(), spend: newSpentTickets().spend}
}

// Issue returns a ticket for the principal's credential, and the time until which it works.
func (t *Tickets) Issue(p *Principal) (string, time.Time, error) {
	if err := t.credentials.cache.checkLive(p); err != nil {
		return "", time.Time{}, err
	}
	issued := ticket{ID: rand.Text(), Credential: p.credential, Expires: time.Now().Add(ticketLifetime)}
	plain, err := json.Marshal(issued)
	if err != nil {
		return "", time.Time{}, fmt.Errorf("encode a ticket: %w", err)
	}
	return base64.RawURLEncoding.EncodeToString(t.key.Seal(plain, t.label)), issued.Expires, nil
}

// Redeem spends a ticket. It fails as [Credentials.Authenticate] does; a ticket that is unknown,
// spent or too old is [ErrTokenInvalid], as its session may be fine.
func (t *Tickets) Redeem(ctx context.Context, text string) (*Principal, error) {
	given, ok := t.unseal(text)
	if !ok || !time.Now().Before(given.Expires) {
		return nil, errBadTicket
	}
	first, err := t.spend(ctx, given)
	if err != nil {
		return nil, fmt.Errorf("spend a ticket: %w", err)
	}
	if !first {
		return nil, errBadTicket
	}
	return t.credentials.byID(ctx, given.Credential)
}

func (t *Tickets) unseal(text string) (given ticket, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return given, false
	}
	plain, err := t.key.Unseal(sealed, t.label)
	if err != nil {
		return given, false
	}
	err = json.Unmarshal(plain, &given)
	return given, err == nil
}

// spentTickets remembers each spent ticket until it has expired. None may be dropped earlier, so
// what bounds it is the rate at which users may ask for tickets.
type spentTickets struct {
	mu       sync.Mutex                        // guards expiries
	expiries *simplelru.LRU[string, time.Time] // by id, in the order in which they were spent
}

func newSpentTickets() *spentTickets { return &spentTickets{expiries: newLRU[time.Time](math.MaxInt)} }

func (s *spentTickets) spend(_ context.Context, t ticket) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for {
		_, expires, found := s.expiries.GetOldest()
		if !found || now.Before(expires) {
			break
		}
		s.expiries.RemoveOldest()
	}
	// The time counts here too, or a ticket that has just been dropped would pass as unspent.
	if !now.Before(t.Expires) || s.expiries.Contains(t.ID) {
		return false, nil
	}
	s.expiries.Add(t.ID, t.Expires)
	return true, nil
}
