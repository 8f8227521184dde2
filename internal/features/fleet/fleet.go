// Package fleet tells what the master knows of its minions, and which of them a
// target means. It never publishes a job.
package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// ErrNotFound also covers what the user may not see.
var ErrNotFound = errors.New("no such minion")

const (
	keyAccepted = "accepted"
	keyDenied   = "denied"
	keyMissing  = "missing"
)

// shownGrains are few on purpose: custom grains often hold secrets.
var shownGrains = []string{"os", "os_family", "osrelease", "kernel", "saltversion"}

// KeyStates lists the states of a minion's key.
func KeyStates() []string { return []string{keyAccepted, "pending", "rejected", keyDenied} }

// Master is all that this package needs from the Salt master.
type Master interface {
	Name() string
	Config() *salt.Config
	Keys(ctx context.Context) (salt.Keys, error)
	Grains(id string) (value.Map, bool)
	WithCachedPillar(ctx context.Context, minions []string) ([]string, error)
	PillarErrors(ctx context.Context, q salt.PillarQuery) ([]salt.PillarError, error)
	Connected(ctx context.Context) ([]string, error)
	Lookup(ctx context.Context, function string, kwargs value.Map) (any, error)
}

// Minion is a minion apart from any job.
type Minion struct {
	ID       string `json:"id"`
	Key      string `json:"key"`
	Presence string `json:"presence"`
	// OfflineSince is when it was first found gone. It is nil unless it is offline.
	OfflineSince *time.Time `json:"offline_since,omitempty"`
	// DeniedKey is a second key for this id, if a master has denied one.
	DeniedKey *DeniedKey `json:"denied_key,omitempty"`
	// Masters are those of a cluster that have its key in that state.
	Masters []string `json:"masters,omitempty"`
	// Connected is the master's own view, which goes by addresses. Nil means that it gave none.
	Connected *bool      `json:"connected"`
	LastSeen  *time.Time `json:"last_seen"`
	Grains    value.Map  `json:"grains"`
	// Companion is its version, or nil if it has not been seen there, or is known to be gone.
	Companion *string `json:"companion"`
}

// DeniedKey is a key that a master has denied, because it has another for the same id.
type DeniedKey struct {
	At *time.Time `json:"at"` // nil if the master does not tell
	// Stale means that the minion has been heard from since, so that it does not depend on this key.
	Stale bool `json:"stale"`
}

// Filter selects minions. Empty fields select all.
type Filter struct {
	ID     string // a glob
	Key    string
	Cursor string
	Limit  int // at least 1
}

// Fleet is safe for concurrent use, and starts no goroutine.
type Fleet struct {
	masters  []*masterState
	lastSeen func(minion string) jobs.LastSeen
}

// New returns a Fleet. lastSeen tells when a minion was last seen on the bus.
func New(lastSeen func(minion string) jobs.LastSeen, masters ...Master) *Fleet {
	f := &Fleet{lastSeen: lastSeen}
	for _, master := range masters {
		f.masters = append(f.masters, &masterState{
			master: master, presence: presence{master: master}, lookups: make(chan struct{}, maxLookups), logReads: make(chan struct{}, 1),
		})
	}
	return f
}

// List returns a page of the minions that the user may see, by id.
func (f *Fleet) List(ctx context.Context, v jobs.Viewer, filter Filter) (paging.Page[Minion], error) {
	page := paging.Empty[Minion]()
	after, err := paging.FleetMinion.Parse(filter.Cursor)
	if err != nil {
		return page, err
	}
	all, err := f.listings(ctx, v, nil)
	if err != nil {
		return page, err
	}
	var ids []string
	for _, l := range all {
		ids = slices.Concat(ids, l.keys.Accepted, l.keys.Pending, l.keys.Rejected, l.keys.Denied)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id <= after || filter.ID != "" && !glob.Match(filter.ID, id) {
			continue
		}
		state, where := keyOf(all, id)
		selected := filter.Key == "" || filter.Key == state || filter.Key == keyDenied && denialOf(where, id) != nil
		if state == "" || !selected {
			continue
		}
		if len(page.Items) == filter.Limit {
			page.Next = new(paging.FleetMinion.Format(page.Items[filter.Limit-1].ID))
			break
		}
		page.Items = append(page.Items, f.describe(ctx, id, state, where))
	}
	return page, nil
}

// Get returns one minion.
func (f *Fleet) Get(ctx context.Context, v jobs.Viewer, id string) (Minion, error) {
	all, err := f.listings(ctx, v, nil)
	if err != nil {
		return Minion{}, err
	}
	state, where := keyOf(all, id)
	if state == "" {
		return Minion{}, ErrNotFound
	}
	return f.describe(ctx, id, state, where), nil
}

func (f *Fleet) describe(ctx context.Context, id, key string, where []listing) Minion {
	m := Minion{ID: id, Key: key, Presence: Unknown}
	for _, l := range where {
		if name := l.master.Name(); name != "" {
			m.Masters = append(m.Masters, name)
		}
	}
	seen := f.lastSeen(id)
	if denial := denialOf(where, id); denial != nil && key != keyDenied {
		m.DeniedKey = &DeniedKey{Stale: key == keyAccepted && denial.IsStale(seen.At)}
		if !denial.At.IsZero() {
			m.DeniedKey.At = jobs.Stamp(denial.At)
		}
	}
	if key != keyAccepted {
		return m // what is cached under this id may be of another machine
	}
	var grains value.Map
	for i, l := range where { // online on any master wins, and offline only if it is so on all
		s := l.presence.current(ctx).judge(id, seen, time.Now())
		if i == 0 || s.presence == Online && m.Presence != Online || m.Presence == Offline {
			m.Presence, m.Connected, m.OfflineSince = s.presence, s.connected, s.offlineSince
		}
		if grains == nil {
			grains, _ = l.master.Grains(id)
		}
	}
	if !seen.At.IsZero() {
		m.LastSeen = new(seen.At.UTC())
	}
	if seen.Companion != "" {
		m.Companion = &seen.Companion
	}
	for _, name := range shownGrains {
		if text := grains.Str(name); text != "" {
			m.Grains = append(m.Grains, value.Entry{Key: name, Value: text})
		}
	}
	return m
}
