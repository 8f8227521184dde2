package bus

import (
	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/jobs/mask"
)

// NewListener returns what the master's adapter calls, from any goroutine. It never waits for the loop.
func NewListener(h *Handler) salt.RelayListener { return listener{h} }

// listener turns each call into a task for the loop.
type listener struct{ h *Handler }

func (l listener) post(task func()) { l.h.Table.Loop.Post(task) }

// largeEvent is the size from which masking takes milliseconds.
const largeEvent = 128 << 10

// Event masks a large event in the caller's goroutine, which has just decoded it. So the events of
// a bus keep their order, and the loop goes on meanwhile.
func (l listener) Event(e salt.Event) {
	if e.Size < largeEvent {
		l.h.Table.Loop.PostEvent(l.h, e)
		return
	}
	ahead := mask.NewAhead(e.Data, l.h.Table.Settings.PlainPillar)
	l.h.Table.Loop.PostPreparedEvent(l.h, e, func(e salt.Event) { l.h.handleWith(e, ahead) })
}

func (l listener) Connected()  { l.post(l.h.connected) }
func (l listener) Resumed()    { l.post(l.h.connected) }
func (l listener) FellSilent() { l.post(l.h.fellSilent) }
func (l listener) Suspended()  { l.post(l.h.suspended) }

func (l listener) Reached(place string) {
	l.post(func() { l.h.conn.Place = place })
}

func (l listener) Disconnected(reason string) {
	l.post(func() { l.h.disconnected(reason) })
}

func (l listener) FrameSkipped(reason string) {
	l.post(func() {
		l.h.missed(events.GapBusCorrupt, "An event was lost: its frame on the bus could not be read ("+reason+").")
	})
}

func (l listener) EventsDropped(reason string) {
	l.post(func() { l.h.missed(events.GapOverload, "Events were lost: "+reason+".") })
}

func (l listener) OrphanedPublish(metadata value.Map, p salt.Published) {
	l.post(func() { l.h.Publisher.Orphaned(l.h.conn, metadata, p) })
}
