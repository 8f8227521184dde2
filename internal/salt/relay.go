package salt

import "saltgate/internal/base/value"

// RelayListener hears a bus through a relay that keeps events until they are read. Events then
// have a Place.
type RelayListener interface {
	Listener
	// Suspended says that the relay has fallen silent. What the bus carries meanwhile is still to come.
	Suspended()
	// Resumed says that the bus is heard up to the present.
	Resumed()
	// Dropped says that the relay has lost events.
	Dropped(reason string)
	// Orphaned tells of a publish that the master took, and for whose answer nobody here waits.
	// Its sender may have had that already, or have died first.
	Orphaned(metadata value.Map, p Published)
	// Reached gives the place of news that is no event, once that has been told.
	Reached(place string)
}

// Known is false for the stand-in of a master that has never been heard.
func (c *Config) Known() bool { return !c.Unheard }

// Portable returns the configuration in a form that holds only exported fields.
func (c *Config) Portable() Config {
	portable := *c
	portable.Rest = Rest{}
	return portable
}

// Afar reverses [Config.Portable] on another machine. It drops the files that salt-api would
// serve, or a master could have that machine give away its own.
func (c Config) Afar() *Config {
	c.Rest = readRest(&settings{raw: c.Raw})
	c.Rest.App, c.Rest.Static, c.Rest.Favicon = "", "", ""
	return &c
}
