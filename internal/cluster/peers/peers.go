// Package peers keeps what a gateway knows of the other gateways' settings. They differ while a
// config is being changed, and the strictest approval rules and sensitive functions must then hold on all.
package peers

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"saltgate/jobs/access"
)

// These count calls of [Table.Tick].
const (
	// forgetAfter outlasts a restart, so a gateway's rules hold meanwhile.
	forgetAfter = 15
	// replaceAfter is enough for a gateway that another has followed at the same address.
	replaceAfter = 3
)

// Gateway is one run of a gateway.
type Gateway struct {
	ID string `wire:"ID"`
	// Address tells a person which gateway it is. Two may have the same.
	Address   string        `wire:"Address"`
	Approvals access.Policy `wire:"Approvals"`
	Sensitive []string      `wire:"Sensitive"`
	// Digests are those of [config.Config.SharedDigests].
	Digests map[string]string `wire:"Digests"`
	// Silent counts the ticks since anyone heard from it.
	Silent int `wire:"Silent"`
}

// Differences lists the keys whose settings are not those of digests. It leaves out keys that only one version has.
func (g Gateway) Differences(digests map[string]string) (keys []string) {
	for key, own := range g.Digests {
		if other, known := digests[key]; known && other != own {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Table is safe for concurrent use.
type Table struct {
	own Gateway
	log *slog.Logger

	mu     sync.RWMutex // guards the rest
	others map[string]Gateway
	// These are of the others whose settings differ. They are replaced, and never modified.
	policies  []access.Policy
	sensitive []string
}

// New returns a table that knows only this gateway, and gives that its ID.
func New(own Gateway, log *slog.Logger) *Table {
	own.ID = rand.Text()
	return &Table{own: own, log: log, others: map[string]Gateway{}}
}

// All returns this gateway, and then the others.
func (t *Table) All() []Gateway {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return append([]Gateway{t.own}, t.sortedLocked()...)
}

func (t *Table) sortedLocked() []Gateway {
	return slices.SortedFunc(maps.Values(t.others), func(a, b Gateway) int {
		return cmp.Or(strings.Compare(a.Address, b.Address), strings.Compare(a.ID, b.ID))
	})
}

// Learn takes [Table.All] of another gateway.
func (t *Table) Learn(gateways []Gateway) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range gateways {
		known, isKnown := t.others[g.ID]
		switch {
		case isKnown:
			known.Silent = min(known.Silent, g.Silent)
			t.others[g.ID] = known
		case g.ID != t.own.ID && g.Silent < replaceAfter: // or two tables could hand a dead one back and forth
			t.others[g.ID] = g
			t.logDifferences(g, slog.LevelWarn,
				"another gateway has other settings; the stricter approvals and sensitive functions hold on both")
		}
	}
	t.mergeLocked()
}

// Tick forgets the gateways that have stopped. Call it each second in which they could have been heard.
func (t *Table) Tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, g := range t.others {
		g.Silent++
		t.others[id] = g
		if g.Silent > forgetAfter || g.Silent > replaceAfter && t.hasSuccessorLocked(g) {
			delete(t.others, id)
			t.logDifferences(g, slog.LevelInfo, "a gateway with other settings has stopped")
		}
	}
	t.mergeLocked()
}

func (t *Table) hasSuccessorLocked(g Gateway) bool {
	for _, other := range t.others {
		if other.Address == g.Address && other.Silent < replaceAfter {
			return true
		}
	}
	return t.own.Address == g.Address
}

func (t *Table) logDifferences(g Gateway, level slog.Level, message string) {
	if keys := g.Differences(t.own.Digests); keys != nil {
		t.log.Log(context.Background(), level, message, "gateway", g.Address, "keys", strings.Join(keys, ", "))
	}
}

func (t *Table) mergeLocked() {
	t.policies, t.sensitive = nil, nil
	for _, g := range t.sortedLocked() {
		if g.Differences(t.own.Digests) != nil {
			t.policies = append(t.policies, g.Approvals)
			t.sensitive = append(t.sensitive, g.Sensitive...)
		}
	}
}

// Policies is for [access.Policy.Others].
func (t *Table) Policies() []access.Policy {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.policies
}

// SensitiveFunctions is for [jobs.Settings.SensitiveElsewhere].
func (t *Table) SensitiveFunctions() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.sensitive
}
