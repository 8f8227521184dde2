package salt

import "saltgate/internal/base/value"

// RelayListener gets the events of a bus through a relay that keeps them until they are read.
// Events then have a Position.
type RelayListener interface {
	Listener
	// Suspended says that events may be late. What the bus carries meanwhile is still to come.
	Suspended()
	// FellSilent is Suspended for a relay that may have died. If it has, Disconnected follows when the next one starts.
	FellSilent()
	// Resumed says that the relay has caught up with the bus.
	Resumed()
	// EventsDropped says that the relay has lost events.
	EventsDropped(reason string)
	// OrphanedPublish tells of a publish that the master took, and for whose answer nobody here waits.
	// Its sender may have had that already, or have died first.
	OrphanedPublish(metadata value.Map, p Published)
	// Reached gives the position of a record that is no event, once that has been passed on.
	Reached(position string)
}

// Known is false for a placeholder.
func (c *Config) Known() bool { return !c.Placeholder }

// ForRemoteUse completes a configuration that came from another machine, without its Rest. It drops the
// files that salt-api would serve, or a master could have this machine give away its own.
func (c Config) ForRemoteUse() *Config {
	c.Rest = readRest(&settings{raw: c.Raw})
	c.Rest.App, c.Rest.Static, c.Rest.Favicon = "", "", ""
	return &c
}
