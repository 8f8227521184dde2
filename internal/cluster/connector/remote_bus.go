package connector

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/cluster/wire"
	"saltgate/internal/salt"
)

// place names one record of a master's bus.
type place struct {
	wire.Place
	instance string
	number   uint64
	index    int
}

const placeFormat = "%d %d %s %d %d"

func (p place) String() string {
	return fmt.Sprintf(placeFormat, p.Stream, p.Sequence, p.instance, p.number, p.index)
}

func parsePlace(text string) (p place) {
	if _, err := fmt.Sscanf(text, placeFormat, &p.Stream, &p.Sequence, &p.instance, &p.number, &p.index); err != nil {
		return place{}
	}
	return p
}

// flight is a request that will start a job.
type flight struct {
	ref      string
	accepted func(salt.Published) // may be nil
	answer   *salt.Published      // once accepted has had it
}

// follower turns a bus's records into calls of a listener. It keeps the adapter's promise that
// a request's Accepted runs before any event of its job.
type follower struct {
	mu       sync.Mutex // guards the rest, and is held while the listener runs
	listener salt.RelayListener
	flights  map[string]*flight
	last     place  // of the last record that was told
	through  uint64 // the stream's number for the last message
	heard    bool   // as the listener believes
	down     bool   // the last word of the connector on the bus
	// due is how far the stream went at dueAt. A follower that does not get there soon is not up to date.
	due   uint64
	dueAt time.Time
}

// Follow tells the listener of the bus from after a place that it gave earlier, or from all that
// the stream holds, until ctx ends. Only one may be active.
func (r *Remote) Follow(ctx context.Context, l salt.RelayListener, after string) {
	f := &r.bus
	f.mu.Lock()
	f.listener, f.last = l, parsePlace(after)
	from := f.last.Place
	f.mu.Unlock()
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { r.options.Conn.Follow(ctx, r.options.Bus, subject(r.Name(), "bus"), from, r.hearBatch) })
	ticker := time.NewTicker(lookEvery / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			f.check(r.Health().BusConnected, r.lastStatus().Stored, now)
		}
	}
}

// check tells the listener whether silence on the bus means anything.
func (f *follower) check(busHeard bool, stored uint64, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	upToDate := f.through >= f.due || stored < f.due // or the stream was made again
	if upToDate {
		f.due, f.dueAt = stored, now
	}
	switch {
	case f.heard && (!busHeard || now.Sub(f.dueAt) > silentAfter):
		f.heard = false
		f.listener.Suspended()
	case !f.heard && !f.down && busHeard && stored > 0 && f.through >= stored:
		f.heard = true
		f.listener.Resumed()
	}
}

func (r *Remote) hearBatch(m wire.Message) {
	var b batch
	packed, err := r.options.Key.Unseal(m.Data, busLabel)
	if err == nil {
		err = wire.Unpack(packed, &b)
	}
	f := &r.bus
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.through = m.Through; err != nil { // if it was the connector's, the next number shows the loss
		return
	}
	skip := 0
	switch last := f.last; {
	case last.instance == "":
	case b.Instance != last.instance:
		if !f.down {
			f.listener.Disconnected("its connector has restarted")
		}
		f.heard, f.down = false, b.Number == 1
	case b.Number < last.number:
		return
	case b.Number == last.number:
		skip = last.index + 1
	case b.Number > last.number+1:
		f.down = false
		f.listener.EventsDropped("JetStream no longer holds them")
	}
	for i := skip; i < len(b.Records); i++ {
		f.last = place{m.Place, b.Instance, b.Number, i}
		f.tell(b.Records[i], f.last.String())
	}
}

func (f *follower) tell(rec record, at string) {
	switch rec.Kind {
	case kindEvent:
		// Our own clock, since verdicts compare it with times that we take.
		f.listener.Event(salt.Event{Tag: rec.Text, Data: rec.Data, Size: rec.Size, Received: time.Now(), Position: at})
		return
	case kindConnected:
		f.down = false
	case kindDropped:
		f.listener.EventsDropped(rec.Text)
	case kindDisconnected:
		f.heard, f.down = false, true
		f.listener.Disconnected(rec.Text)
	case kindLost:
		f.listener.FrameSkipped(rec.Text)
	case kindAccepted:
		if waiting := f.flights[rec.Text]; waiting != nil {
			waiting.accept(rec.Published)
		} else if rec.Data != nil {
			f.listener.OrphanedPublish(rec.Data, rec.Published)
		}
	}
	f.listener.Reached(at)
}

func (f *flight) accept(p salt.Published) {
	if f.answer == nil && f.accepted != nil {
		f.accepted(p)
	}
	f.answer = &p
}

func (f *follower) expect(accepted func(salt.Published)) *flight {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.flights == nil {
		f.flights = map[string]*flight{}
	}
	waiting := &flight{ref: rand.Text(), accepted: accepted}
	f.flights[waiting.ref] = waiting
	return waiting
}

// land ends a flight with the connector's reply, or with the bus's if that alone has come.
func (f *follower) land(waiting *flight, published salt.Published, err error) (salt.Published, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.flights, waiting.ref)
	switch {
	case err == nil:
		waiting.accept(published)
	case errors.Is(err, salt.ErrUnconfirmed) && waiting.answer != nil:
		return *waiting.answer, nil
	}
	return published, err
}
