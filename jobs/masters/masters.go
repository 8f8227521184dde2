// Package masters lists the masters that a gateway serves, and says which of them can take a request.
package masters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"saltgate/internal/base/suggest"
	"saltgate/internal/base/validation"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// keysLifetime is how long one listing of a master's keys serves a burst of jobs.
const keysLifetime = time.Second

// Master is one master. It is safe for concurrent use.
type Master struct {
	jobs.Master

	mu     sync.Mutex // guards the rest
	keys   salt.Keys
	listed time.Time
}

// RecentKeys is Keys, but for an answer that may be a second old.
func (m *Master) RecentKeys(ctx context.Context) (salt.Keys, error) {
	m.mu.Lock()
	keys, listed := m.keys, m.listed
	m.mu.Unlock()
	if time.Since(listed) < keysLifetime {
		return keys, nil
	}
	keys, err := m.Keys(ctx)
	if err != nil {
		return salt.Keys{}, fmt.Errorf("list the minions' keys: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keys, m.listed = keys, time.Now()
	return keys, nil
}

// ForgetKeys makes the next [Master.RecentKeys] ask the master.
func (m *Master) ForgetKeys() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listed = time.Time{}
}

// MayHaveUnlisted reports a master that may have minions beyond these keys of its own. One
// that was lost before this gateway asked for its keys seems to have none.
func (m *Master) MayHaveUnlisted(keys salt.Keys) bool {
	return m.Config().OrderMasters || !m.Config().Known() || len(keys.Accepted) == 0 && m.CheckReachable() != nil
}

// CheckReachable says why a master of a cluster cannot be asked now, if so.
func (m *Master) CheckReachable() error {
	if m.Name() == "" {
		return nil
	}
	if health := m.Health(); !health.MasterAnswers {
		return fmt.Errorf("%w: %s: %s", salt.ErrUnreachable, m.Name(), health.Problem)
	}
	return nil
}

// CheckEnabled applies netapi_enable_clients to a request. A master that has never connected
// passes, and is then found to be out of reach.
func (m *Master) CheckEnabled(r jobs.Request) error {
	names := []string{r.Client, r.Client + "_async"}
	if r.Verbatim != nil {
		names = []string{r.Verbatim.Client}
	}
	config := m.Config()
	enabled := func(name string) bool { return slices.Contains(config.NetapiClients, name) }
	if r.Client == jobs.ClientEvent || !config.Known() || slices.ContainsFunc(names, enabled) {
		return nil
	}
	return fmt.Errorf("%w: add %q to netapi_enable_clients in the master's config, and restart the master", jobs.ErrClientDisabled, names[0])
}

// SaltName names the master in salt_jobs.
func (m *Master) SaltName() string { return cmp.Or(m.Name(), m.Config().Raw.Str("id"), "default") }

// List holds at least one master, in the order of the config. The first is where a call on the
// master itself goes by default.
type List []*Master

// New returns the list of these masters.
func New(all []jobs.Master) List {
	list := make(List, len(all))
	for i, master := range all {
		list[i] = &Master{Master: master}
	}
	return list
}

// Find returns nil for a master that is not in the list. The empty name, which is all that a
// history without a cluster has, means the first.
func (l List) Find(name string) *Master {
	if i := slices.IndexFunc(l, func(m *Master) bool { return m.Name() == name || name == "" }); i >= 0 {
		return l[i]
	}
	return nil
}

// Named returns the masters that a request names. An unknown name is the request's fault.
func (l List) Named(names []string) (List, error) {
	for i, name := range names {
		if name == "" || l.Find(name) == nil {
			return nil, validation.NewError(fmt.Sprintf("/masters/%d", i), l.noSuchMaster(name))
		}
	}
	return l.Filter(func(m *Master) bool { return slices.Contains(names, m.Name()) }), nil
}

// Filter returns a new list of the masters to keep. It may be empty.
func (l List) Filter(keep func(*Master) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(m *Master) bool { return !keep(m) })
}

// Names lists the masters' names.
func (l List) Names() []string {
	names := make([]string, len(l))
	for i, m := range l {
		names[i] = m.Name()
	}
	return names
}

// OnFirst aims a request at the first master alone.
func (l List) OnFirst(r jobs.Request) jobs.Request {
	if name := l[0].Name(); name != "" {
		r.Masters = []string{name}
	}
	return r
}

// CheckEnabled applies netapi_enable_clients, and fails only if it keeps the request from every master.
func (l List) CheckEnabled(r jobs.Request) error {
	if slices.ContainsFunc(l, func(m *Master) bool { return m.CheckEnabled(r) == nil }) {
		return nil
	}
	return l[0].CheckEnabled(r)
}

func (l List) noSuchMaster(name string) string {
	names := l.Names()
	if names[0] == "" {
		return "This gateway has one master, which has no name. Leave masters out."
	}
	if near, ok := suggest.Nearest(name, names); ok {
		return fmt.Sprintf("There is no master %.60q. Did you mean %q?", name, near)
	}
	return fmt.Sprintf("There is no master %.60q. The masters are %s.", name, strings.Join(names, ", "))
}
