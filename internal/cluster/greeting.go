package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/leader"
	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/peers"
	"saltgate/internal/cluster/wire"
)

// Each follower greets the leader every second, and the two tell each other all gateways that they know.

const (
	opGreet = "cluster.greet"

	greetInterval = time.Second
	// firstGreetInterval holds until a leader has answered, since the gateway's start waits for that.
	firstGreetInterval = 20 * time.Millisecond
	greetTimeout       = 2 * time.Second
	// greetingGoodFor is less than the leader takes to forget a gateway.
	greetingGoodFor = 2 * time.Second
)

// greeting is one that the leader of a term has answered.
type greeting struct {
	term int64
	sent time.Time
}

func (m *Member) answerGreeting(_ context.Context, known []peers.Gateway) ([]peers.Gateway, error) {
	m.Peers.Learn(known)
	return m.Peers.All(), nil
}

func (m *Member) greet(ctx context.Context, term int64) error {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	sent := time.Now()
	known, err := wire.Call[[]peers.Gateway](ctx, m.Conn, m.endpoint(term), opGreet, m.Peers.All())
	if err != nil {
		return fmt.Errorf("%w: %w", leader.ErrNoLeader, err)
	}
	m.Peers.Learn(known)
	m.greeted.Store(&greeting{term, sent})
	return nil
}

// ensureGreeted comes before work is handed over, so that no leader does it without this gateway's rules.
func (m *Member) ensureGreeted(ctx context.Context, term int64) error {
	if last := m.greeted.Load(); last != nil && last.term == term && time.Since(last.sent) < greetingGoodFor {
		return nil
	}
	return m.greet(ctx, term)
}

// keepGreeting runs until ctx ends.
func (m *Member) keepGreeting(ctx context.Context) {
	introduced := sync.OnceFunc(func() { close(m.introduced) })
	for interval := firstGreetInterval; retry.Sleep(ctx, interval); {
		l := m.lastLease.Load()
		if m.problem(l) != nil {
			continue
		}
		if !m.Here() && m.greet(ctx, l.term) != nil {
			continue
		}
		introduced()
		interval = greetInterval
		m.Peers.Tick()
	}
}

// AwaitPeers returns when this member is the leader, or has learned the other gateways' settings from
// it. [Member.Campaign] must be active. It gives up once a change of leader should be over.
func (m *Member) AwaitPeers(ctx context.Context) {
	select {
	case <-m.introduced:
	case <-ctx.Done():
	case <-time.After(2 * leaseTime):
		m.Log.Warn("the leader does not answer, so the other gateways' settings are not known; serving anyway", "leader", m.Leader())
	}
}

// RunningGateways asks the leader of a term, and does not count as a gateway itself.
func RunningGateways(ctx context.Context, conn *wire.Conn, key *seal.Key, epoch string, term int64) ([]peers.Gateway, error) {
	return wire.Call[[]peers.Gateway](ctx, conn, leaderEndpoint(key, epoch, term), opGreet, []peers.Gateway{})
}
