// Package fleet tells what the master knows of its minions, and which of them a
// target means. It never publishes a job.
package fleet

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/glob"
	"saltgate/internal/salt"
	"saltgate/internal/value"
	"saltgate/jobs"
)

// Errors, for errors.Is.
var (
	// ErrNotFound also covers what the user may not see.
	ErrNotFound  = errors.New("no such minion")
	ErrBadCursor = errors.New("not a cursor of this list")
)

const (
	keyAccepted  = "accepted"
	cursorPrefix = "m_"
)

// shownGrains are few on purpose: custom grains often hold secrets.
var shownGrains = []string{"os", "os_family", "osrelease", "kernel", "saltversion"}

// KeyStates lists the states of a minion's key.
func KeyStates() []string { return []string{keyAccepted, "pending", "rejected", "denied"} }

// Master is all that this package needs from the Salt master.
type Master interface {
	Config() *salt.Config
	Keys(ctx context.Context) (salt.Keys, error)
	Grains(id string) (value.Map, bool)
	Connected(ctx context.Context) ([]string, error)
	Lookup(ctx context.Context, function string, kwargs value.Map) (any, error)
}

// Viewer is the user who asks.
type Viewer interface {
	SeesMinion(id string) bool
	MayRun(minion, function string, args []any, kwargs value.Map) bool
}

// Minion is a minion apart from any job.
type Minion struct {
	ID       string `json:"id"`
	Key      string `json:"key"`
	Presence string `json:"presence"`
	// Connected is the master's own view, which goes by addresses. Nil means that it gave none.
	Connected *bool      `json:"connected"`
	LastSeen  *time.Time `json:"last_seen"`
	Grains    value.Map  `json:"grains"`
	// Companion is its version, or nil if it has not been seen there.
	Companion *string `json:"companion"`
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
	master   Master
	sighting func(minion string) jobs.Sighting
	presence presence
	lookups  chan struct{} // holds a value for each runner that is at work for a preview
}

// New returns a Fleet. sighting tells what was last heard from a minion on the bus.
func New(master Master, sighting func(minion string) jobs.Sighting) *Fleet {
	return &Fleet{master: master, sighting: sighting, presence: presence{master: master}, lookups: make(chan struct{}, maxLookups)}
}

// List returns a page of the minions that the user may see, by id.
func (f *Fleet) List(ctx context.Context, v Viewer, filter Filter) (jobs.Page[Minion], error) {
	page := jobs.Page[Minion]{Items: []Minion{}}
	after, err := decodeCursor(filter.Cursor)
	if err != nil {
		return page, err
	}
	keys, err := f.master.Keys(ctx)
	if err != nil {
		return page, fmt.Errorf("list keys: %w", err)
	}
	ids := slices.Concat(keys.Accepted, keys.Pending, keys.Rejected, keys.Denied)
	slices.Sort(ids)
	roll := f.presence.current(ctx)
	for _, id := range slices.Compact(ids) {
		if id <= after || filter.ID != "" && !glob.Match(filter.ID, id) || filter.Key != "" && keys.State(id) != filter.Key || !v.SeesMinion(id) {
			continue
		}
		if len(page.Items) == filter.Limit {
			page.Next = new(cursorPrefix + base64.RawURLEncoding.EncodeToString([]byte(page.Items[filter.Limit-1].ID)))
			break
		}
		page.Items = append(page.Items, f.describe(id, keys.State(id), roll))
	}
	return page, nil
}

func decodeCursor(cursor string) (after string, err error) {
	if cursor == "" {
		return "", nil
	}
	if len(cursor) <= len(cursorPrefix) || cursor[:len(cursorPrefix)] != cursorPrefix {
		return "", ErrBadCursor
	}
	id, err := base64.RawURLEncoding.DecodeString(cursor[len(cursorPrefix):])
	if err != nil {
		return "", ErrBadCursor
	}
	return string(id), nil
}

// Get returns one minion.
func (f *Fleet) Get(ctx context.Context, v Viewer, id string) (Minion, error) {
	keys, err := f.master.Keys(ctx)
	if err != nil {
		return Minion{}, fmt.Errorf("list keys: %w", err)
	}
	state := keys.State(id)
	if state == "" || !v.SeesMinion(id) {
		return Minion{}, ErrNotFound
	}
	return f.describe(id, state, f.presence.current(ctx)), nil
}

func (f *Fleet) describe(id, key string, roll *roll) Minion {
	m := Minion{ID: id, Key: key, Presence: Unknown}
	if key != keyAccepted {
		return m // what is cached under this id may be of another machine
	}
	seen := f.sighting(id)
	m.Presence, m.Connected = roll.judge(id, seen.LastSeen, time.Now())
	if !seen.LastSeen.IsZero() {
		m.LastSeen = new(seen.LastSeen.UTC())
	}
	if seen.Companion != "" {
		m.Companion = &seen.Companion
	}
	grains, _ := f.master.Grains(id)
	for _, name := range shownGrains {
		if text := grains.Str(name); text != "" {
			m.Grains = append(m.Grains, value.Entry{Key: name, Value: text})
		}
	}
	return m
}
