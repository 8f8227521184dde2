package bus

import (
	"crypto/sha256"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"saltgate/internal/base/value"
)

// A batch run opens with a test.ping of its target, and goes only to the minions that answer.
// Only the ping's announcement names the others.

const (
	maxPings = 64
	// pingLife is how long before its run a ping may have been sent.
	pingLife = time.Hour
)

type ping struct {
	at      time.Time
	minions []string
}

// pings remembers the latest test.ping of each recent target.
type pings struct {
	byTarget *lru.Cache[[sha256.Size]byte, ping]
	// lastJID is that of the latest one.
	lastJID string
}

func newPings() *pings {
	byTarget, _ := lru.New[[sha256.Size]byte, ping](maxPings) // fails only for a size below 1
	return &pings{byTarget: byTarget}
}

// targetKey leaves out tgt_type, which a run's events give as glob whatever the salt command was told.
func targetKey(e *event) [sha256.Size]byte { return sha256.Sum256(value.JSON(e.Data.Get("tgt"))) }

// note takes any announcement.
func (p *pings) note(e *event) {
	if e.Data.Str("fun") != "test.ping" {
		return
	}
	p.lastJID = e.tag.JID
	p.byTarget.Add(targetKey(e), ping{at: e.Received, minions: slices.Concat(e.Data.Strings("minions"), e.Data.Strings("missing"))})
}

// minionsFor takes an event about a run, and returns whom the master expected to answer its ping, if that was seen.
func (p *pings) minionsFor(run *event) []string {
	found, _ := p.byTarget.Get(targetKey(run))
	if run.Received.Sub(found.at) > pingLife {
		return nil
	}
	return found.minions
}
