package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/rules/rights"
)

// lastLogin gives its groups to a user's keys and accounts. It is immutable, and is stored sealed.
type lastLogin struct {
	Groups []string  `json:"Groups"`
	At     time.Time `json:"At"`
	// ByMaster has the last login that each master admitted, as a group on one master must give
	// no right on another. It is nil for a login that had only the first to ask.
	ByMaster map[string]*lastLogin `json:"ByMaster,omitzero"`
}

func (l *lastLogin) on(master *saltMaster) *lastLogin {
	if l == nil || l.ByMaster == nil && master.first {
		return l
	}
	return l.ByMaster[master.name]
}

// lastLoginCell is where all of one user's keys look for groups, so that a new login reaches them at once.
type lastLoginCell struct {
	atomic.Pointer[lastLogin]
	maxAge time.Duration
}

// current returns the login whose groups count on a master. It is nil if there is none, or no cell.
func (c *lastLoginCell) current(master *saltMaster) *lastLogin {
	if c == nil {
		return nil
	}
	if login := c.Load().on(master); login != nil && time.Since(login.At) < c.maxAge {
		return login
	}
	return nil
}

// lastLogins keeps the last login of each user. Without a store it knows of none.
type lastLogins struct {
	store  KeyStore
	key    *seal.Key
	maxAge time.Duration

	mu    sync.Mutex                // guards cells; never held across the store
	cells map[string]*lastLoginCell // of each user whose keys or accounts have been in use
}

func newLastLogins(options Options) *lastLogins {
	return &lastLogins{
		store:  options.Keys,
		key:    options.Key,
		maxAge: options.KeySettings.GroupsMaxAge,
		cells:  map[string]*lastLoginCell{},
	}
}

func lastLoginLabel(user string) string { return "last login " + user }

// of returns a user's cell, which is empty if they have never logged in.
func (l *lastLogins) of(ctx context.Context, user string) (*lastLoginCell, error) {
	l.mu.Lock()
	cell := l.cells[user]
	if cell == nil {
		cell = &lastLoginCell{maxAge: l.maxAge}
		l.cells[user] = cell
	}
	l.mu.Unlock()
	if cell.Load() != nil {
		return cell, nil
	}
	return cell, l.refresh(ctx, user, cell)
}

// refresh puts the stored login into the cell, unless that has it or a later one.
func (l *lastLogins) refresh(ctx context.Context, user string, cell *lastLoginCell) error {
	known := cell.Load()
	stored, err := l.read(ctx, user)
	if stored != nil && (known == nil || stored.At.After(known.At)) {
		cell.CompareAndSwap(known, stored)
	}
	return err
}

// refreshAll takes in the logins on other gateways. It stops when the store fails.
func (l *lastLogins) refreshAll(ctx context.Context) {
	l.mu.Lock()
	cells := maps.Clone(l.cells)
	l.mu.Unlock()
	for user, cell := range cells {
		if l.refresh(ctx, user, cell) != nil {
			return
		}
	}
}

// read returns nil if no login is stored, or none that our key opens.
func (l *lastLogins) read(ctx context.Context, user string) (*lastLogin, error) {
	if l.store == nil {
		return nil, nil
	}
	sealed, err := l.store.LastLogin(ctx, user)
	if err != nil {
		return nil, fmt.Errorf("read the last login: %w", err)
	}
	var login lastLogin
	plain, err := l.key.Unseal(sealed, lastLoginLabel(user))
	if err != nil || json.Unmarshal(plain, &login) != nil {
		return nil, nil
	}
	return &login, nil
}

// exists reports whether a user is known to have logged in.
func (l *lastLogins) exists(ctx context.Context, user string) bool {
	if l.store == nil {
		return false
	}
	sealed, _ := l.store.LastLogin(ctx, user)
	return len(sealed) > 0
}

// record gives a user's keys, and their open streams, the groups of this login.
func (l *lastLogins) record(ctx context.Context, p *Principal) error {
	if l.store == nil {
		return nil
	}
	login := &lastLogin{Groups: p.groups, At: time.Now()}
	if len(p.onEachMaster) > 1 {
		earlier, err := l.read(ctx, p.id)
		if err != nil {
			return err
		}
		login.ByMaster = groupsByMaster(p, earlier, login.At)
	}
	plain, err := json.Marshal(login)
	if err == nil {
		err = l.store.SaveLastLogin(ctx, p.id, l.key.Seal(plain, lastLoginLabel(p.id)))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if cell := l.cells[p.id]; cell != nil {
		cell.Store(login) // even if it was not saved
	}
	if err != nil {
		return fmt.Errorf("save the last login: %w", err)
	}
	return nil
}

// groupsByMaster keeps what a master said before if it could not be asked now.
func groupsByMaster(p *Principal, earlier *lastLogin, now time.Time) map[string]*lastLogin {
	all := map[string]*lastLogin{}
	for _, there := range p.onEachMaster {
		master := there.master()
		switch {
		case there.admission == rights.Admitted:
			all[master.name] = &lastLogin{Groups: there.groups, At: now}
		case there.admission == rights.Unasked && earlier.on(master) != nil:
			all[master.name] = earlier.on(master)
		}
	}
	return all
}
