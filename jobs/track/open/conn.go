package open

import (
	"time"

	"saltgate/jobs/hints"
	"saltgate/jobs/masters"
	"saltgate/jobs/probe"
)

// Conn is one master, with the state of the connection to its bus.
type Conn struct {
	*masters.Master
	Prober *probe.Prober

	// ConnectedAt is when the bus was last connected. DisconnectedAt is zero while it is.
	ConnectedAt, DisconnectedAt time.Time
	// Outages counts the disconnections.
	Outages int
	// Place is how much of a relayed bus has been handled.
	Place string

	// publishes are those in memory that got a jid here. Two masters can give out the same one.
	publishes map[string]*Publish
}

func newConn(master *masters.Master, probes *probe.Set) *Conn {
	return &Conn{Master: master, Prober: probes.For(master), DisconnectedAt: time.Now(), publishes: map[string]*Publish{}}
}

// IsConnected reports whether silence on the bus means anything.
func (c *Conn) IsConnected() bool { return c.DisconnectedAt.IsZero() }

// SetConnected notes that the bus is connected.
func (c *Conn) SetConnected(now time.Time) {
	c.ConnectedAt, c.DisconnectedAt = now, time.Time{}
	c.Prober.Connected = true
	c.Prober.AllRejoined()
}

// SetDisconnected notes that the bus is no longer connected.
func (c *Conn) SetDisconnected(now time.Time) {
	if c.IsConnected() {
		c.DisconnectedAt = now
	}
	c.Outages++
	c.Prober.Connected = false
}

// PublishWith returns the publish in memory that got a jid here, or nil.
func (c *Conn) PublishWith(jid string) *Publish { return c.publishes[jid] }

// HintKey names one of this master's jids for [hints.Table].
func (c *Conn) HintKey(jid string) hints.Key { return hints.Key{Master: c.Name(), JID: jid} }
