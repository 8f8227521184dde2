package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	access "saltgate/internal/rules/rights"
)

// lastLogin gives its groups to a user's keys and accounts. It is immutable.
type lastLogin struct {
	Groups []string  `json:"Groups"`
	At     time.Time `json:"At"`
	// ByMaster has the last login that each master admitted, as one master's word for a group must
	// give no right on another. It is nil for a login that had only the first to ask.
	ByMaster map[string]*lastLogin `json:"ByMaster,omitzero"`
}

func (l *lastLogin) on(at *site) *lastLogin {
	if l == nil || l.ByMaster == nil && at.first {
		return l
	}
	return l.ByMaster[at.name]
}

// current returns the login whose groups count on a master, or nil.
func (k *keyUse) current(at *site) *lastLogin {
	if k == nil {
		return nil
	}
	if login := k.lastLogin.Load().on(at); login != nil && time.Since(login.At) < k.maxAge {
		return login
	}
	return nil
}

// lastLoginCell returns the place where all of a user's keys look for groups.
func (s *Sessions) lastLoginCell(user string) *atomic.Pointer[lastLogin] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastLogins[user] == nil {
		s.lastLogins[user] = new(atomic.Pointer[lastLogin])
	}
	return s.lastLogins[user]
}

func (s *Sessions) lastLoginOf(ctx context.Context, user string) (*atomic.Pointer[lastLogin], error) {
	cell := s.lastLoginCell(user)
	if cell.Load() != nil {
		return cell, nil
	}
	return cell, s.readLastLogin(ctx, user, cell)
}

// readLastLogin puts the stored login into the cell, unless that has it or a later one.
func (s *Sessions) readLastLogin(ctx context.Context, user string, cell *atomic.Pointer[lastLogin]) error {
	known := cell.Load()
	sealed, err := s.keys.LastLogin(ctx, user)
	if err != nil {
		return fmt.Errorf("read the last login: %w", err)
	}
	var login lastLogin
	if plain, err := s.key.Unseal(sealed, "last login "+user); err == nil && json.Unmarshal(plain, &login) == nil && (known == nil || login.At.After(known.At)) {
		cell.CompareAndSwap(known, &login)
	}
	return nil
}

// groupsByMaster keeps what a master said before if it could not be asked now.
func groupsByMaster(p *Principal, earlier *lastLogin, now time.Time) map[string]*lastLogin {
	all := map[string]*lastLogin{}
	for _, there := range p.everywhere() {
		switch at := there.site(); {
		case there.admission == access.Admitted:
			all[at.name] = &lastLogin{Groups: there.groups, At: now}
		case there.admission == access.Unasked && earlier.on(at) != nil:
			all[at.name] = earlier.on(at)
		}
	}
	return all
}

// noteLogin gives a user's keys, and their open streams, the groups of this login.
func (s *Sessions) noteLogin(ctx context.Context, p *Principal) error {
	if s.keys == nil {
		return nil
	}
	login := lastLogin{Groups: p.groups, At: time.Now()}
	if len(s.sites) > 1 {
		var earlier atomic.Pointer[lastLogin]
		if err := s.readLastLogin(ctx, p.id, &earlier); err != nil {
			return err
		}
		login.ByMaster = groupsByMaster(p, earlier.Load(), login.At)
	}
	plain, err := json.Marshal(login)
	if err == nil {
		err = s.keys.SaveLastLogin(ctx, p.id, s.key.Seal(plain, "last login "+p.id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cell := s.lastLogins[p.id]; cell != nil {
		cell.Store(&login)
	}
	if err != nil {
		return fmt.Errorf("save the last login: %w", err)
	}
	return nil
}
