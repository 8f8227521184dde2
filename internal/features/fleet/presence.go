package fleet

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// The presence of a minion.
const (
	Online  = "online"
	Offline = "offline"
	Unknown = "unknown"
)

const (
	listMaxAge  = 5 * time.Second
	listTimeout = 5 * time.Second
	// recentlySeen is how long an event from a minion counts as proof that it is there.
	recentlySeen = time.Minute
)

// presence keeps the master's list of connected minions, and asks for it at most once in listMaxAge.
type presence struct {
	master Master

	mu   sync.Mutex // held while asking, so that all who wait share the answer
	last *connectedList
}

// connectedList is one answer of the master. It is not modified.
//
// Salt makes the list by matching the addresses of open connections to cached grains
// (3006 to 3008). So it misses a minion behind NAT, and it names a stopped one whose
// neighbour on the same machine is up.
type connectedList struct {
	at       time.Time
	answered bool
	// addresses has each listed minion, with its addresses as one text.
	addresses map[string]string
	// sameAddress counts the listed minions that have the same addresses.
	sameAddress map[string]int
	// lastListed is when a minion that has dropped off the list was last on it.
	lastListed map[string]time.Time
	// answeredAt is the time of the answer that the maps are from.
	answeredAt time.Time
}

func (p *presence) current(ctx context.Context) *connectedList {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last == nil {
		p.last = &connectedList{}
	} else if time.Since(p.last.at) < listMaxAge {
		return p.last
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
	defer cancel()
	ids, err := p.master.Connected(ctx)
	next := *p.last
	next.answered = false
	if err == nil {
		next = p.readLocked(ids)
	}
	next.at = time.Now()
	p.last = &next
	return p.last
}

func (p *presence) readLocked(ids []string) connectedList {
	next := connectedList{
		answered: true, answeredAt: time.Now(),
		addresses: make(map[string]string, len(ids)), sameAddress: map[string]int{}, lastListed: map[string]time.Time{},
	}
	for _, id := range ids {
		addresses, known := p.last.addresses[id]
		if !known {
			grains, _ := p.master.Grains(id)
			addresses = strings.Join(slices.Sorted(slices.Values(slices.Concat(grains.Strings("ipv4"), grains.Strings("ipv6")))), " ")
		}
		next.addresses[id] = addresses
		next.sameAddress[addresses]++
	}
	remember := func(id string, at time.Time) {
		if _, listed := next.addresses[id]; !listed {
			next.lastListed[id] = at
		}
	}
	for id, at := range p.last.lastListed {
		remember(id, at)
	}
	for id := range p.last.addresses {
		remember(id, p.last.answeredAt)
	}
	return next
}

// judge says online or offline only where the list can be believed, or the minion was just seen.
func (r *connectedList) judge(id string, lastSeen, now time.Time) (presence string, connected *bool) {
	addresses, listed := r.addresses[id]
	if r.answered {
		connected = &listed
	}
	lastListed, dropped := r.lastListed[id]
	switch {
	case r.answered && dropped && !lastSeen.After(lastListed):
		return Offline, connected
	case now.Sub(lastSeen) < recentlySeen:
		return Online, connected
	case r.answered && listed && addresses != "" && r.sameAddress[addresses] == 1:
		return Online, connected
	}
	return Unknown, connected
}
