package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

// link is one master, with how it stands.
type link struct {
	Master
	name string
	keys keyCache

	// The rest belongs to the loop.

	prober *prober
	// publishes are those in memory that got a jid here. Two masters can give out the same one.
	publishes map[string]*publish
	// heardSince is when the bus was last heard again.
	heardSince time.Time
	// cutOff is since when the bus has not been heard, or zero.
	cutOff  time.Time
	outages int  // how often it has been cut off
	lost    bool // streams have been told of a gap, and not yet of its end
	place   string
	// lastHeard is the time of the last event. gapSince is that before a gap which has yet to be searched.
	lastHeard, gapSince time.Time
	collecting          bool // a gap is being searched
}

func newLink(master Master, name string, settings Settings) *link {
	return &link{Master: master, name: name, prober: newProber(settings), publishes: map[string]*publish{}, cutOff: time.Now()}
}

// heard reports whether silence on the bus means anything.
func (l *link) heard() bool { return l.cutOff.IsZero() }

// away says why a master of a cluster cannot be asked now, if so.
func (l *link) away() error {
	if l.name == "" {
		return nil
	}
	if health := l.Health(); !health.MasterAnswers {
		return fmt.Errorf("%w: %s: %s", salt.ErrUnreachable, l.name, health.Problem)
	}
	return nil
}

// saltName names the master in salt_jobs.
func (l *link) saltName() string { return cmp.Or(l.name, l.Config().Raw.Str("id"), "default") }

// linkNamed returns nil for a master that is not ours. The empty name, which is all that a
// history without a cluster has, means the first.
func (s *Service) linkNamed(name string) *link {
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.name == name || name == "" }); i >= 0 {
		return s.links[i]
	}
	return nil
}

// linkOf is for a stored job. A master that has left the config since is one that is never heard.
func (t *tracker) linkOf(name string) *link {
	if l := t.linkNamed(name); l != nil {
		return l
	}
	if t.departed[name] == nil {
		t.departed[name] = newLink(departed{name}, name, t.Settings)
	}
	return t.departed[name]
}

// Listener returns the ear for a master's bus.
func (s *Service) Listener(master string) salt.RelayListener {
	return listener{s.inbox, s.linkNamed(master)}
}

type listener struct {
	inbox *inbox
	link  *link
}

func (l listener) Event(e salt.Event)   { l.inbox.postEvent(l.link, e) }
func (l listener) Connected()           { l.Resumed() }
func (l listener) Resumed()             { l.inbox.post(func(t *tracker) { t.connected(l.link) }) }
func (l listener) Suspended()           { l.inbox.post(func(t *tracker) { t.suspended(l.link) }) }
func (l listener) Reached(place string) { l.inbox.post(func(*tracker) { l.link.place = place }) }

func (l listener) Disconnected(reason string) {
	l.inbox.post(func(t *tracker) { t.disconnected(l.link, reason) })
}

func (l listener) FrameSkipped(reason string) {
	l.missed(events.GapBusCorrupt, "An event was lost: its frame on the bus could not be read ("+reason+").")
}

func (l listener) EventsDropped(reason string) {
	l.missed(events.GapOverload, "Events were lost: "+reason+".")
}

func (l listener) missed(reason, message string) {
	l.inbox.post(func(t *tracker) { t.missed(l.link, reason, message) })
}

func (l listener) OrphanedPublish(metadata value.Map, p salt.Published) {
	l.inbox.post(func(t *tracker) { t.orphaned(l.link, metadata, p) })
}

// places says how much of each relayed bus the loop has taken in.
func (t *tracker) places() (places map[string]string) {
	for _, l := range t.links {
		if l.place == "" {
			continue
		}
		if places == nil {
			places = map[string]string{}
		}
		places[l.name] = l.place
	}
	return places
}
