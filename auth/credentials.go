package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// recheckEvery is how soon a stream ends when another gateway has ended its session.
const recheckEvery = 2 * time.Second

// Cluster is for a gateway that shares its store with others, and may have several masters.
type Cluster struct {
	// Masters stand in for [Options.Master] and [Options.Minter].
	Masters []ClusterMaster
	// Claim reports whether an id is new to every gateway, and remembers it until a time.
	Claim func(ctx context.Context, id string, until time.Time) (bool, error)
}

// ClusterMaster is one master of a cluster.
type ClusterMaster interface {
	Master
	Minter
	Name() string
}

// confirm asks the store whether a session or key that is remembered here still holds, since
// another gateway may have ended it.
func (s *Sessions) confirm(ctx context.Context, id string) error {
	if s.cluster == nil {
		return nil
	}
	var holds bool
	if strings.HasPrefix(id, keyIDPrefix) {
		found, err := s.keys.Keys(ctx, KeyFilter{ID: id, Limit: 1})
		if err != nil {
			return fmt.Errorf("read an API key: %w", err)
		}
		holds = len(found) > 0 && found[0].RevokedAt == nil
	} else {
		record, found, err := s.store.Session(ctx, id)
		if err != nil {
			return fmt.Errorf("read session: %w", err)
		}
		holds = found && string(record.Sealed) != tombstone
	}
	if holds {
		return nil
	}
	s.end(id, ErrTokenRevoked)
	return ErrTokenRevoked
}

// Follow takes in what the other gateways of a cluster do, until ctx ends: it ends the streams of
// sessions that they have ended, and gives keys the groups of logins there.
func (s *Sessions) Follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckEvery):
		}
		s.mu.Lock()
		watched, users := slices.Collect(maps.Keys(s.watchers)), slices.Collect(maps.Keys(s.lastLogins))
		s.mu.Unlock()
		for _, id := range watched {
			if err := s.confirm(ctx, id); err != nil && !errors.Is(err, ErrTokenRevoked) {
				break // the store is away, and the next round asks again
			}
		}
		for _, user := range users {
			if s.readLastLogin(ctx, user, s.lastLoginCell(user)) != nil {
				break
			}
		}
	}
}

// sharedTicket is one that any gateway can redeem. Its holder has it sealed.
type sharedTicket struct {
	ID         string    `json:"ID"`
	Credential string    `json:"Credential"`
	Expires    time.Time `json:"Expires"`
}

func (s *Sessions) sealTicket(p *Principal) (string, time.Time, error) {
	t := sharedTicket{rand.Text(), p.session, time.Now().Add(ticketLifetime)}
	plain, err := json.Marshal(t)
	return base64.RawURLEncoding.EncodeToString(s.key.Seal(plain, "ticket")), t.Expires, err
}

func (s *Sessions) redeemSealed(ctx context.Context, text string) (*Principal, error) {
	var t sharedTicket
	sealed, _ := base64.RawURLEncoding.DecodeString(text)
	if plain, err := s.key.Unseal(sealed, "ticket"); err != nil || json.Unmarshal(plain, &t) != nil || time.Now().After(t.Expires) {
		return nil, errBadTicket
	}
	// For longer than it is good, as the gateways' clocks may differ.
	if fresh, err := s.cluster.Claim(ctx, "ticket "+t.ID, t.Expires.Add(5*time.Minute)); err != nil {
		return nil, fmt.Errorf("spend a ticket: %w", err)
	} else if !fresh {
		return nil, errBadTicket
	}
	return s.named(ctx, t.Credential)
}
