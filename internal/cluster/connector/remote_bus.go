package connector

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/retry"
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

// pendingStart is a request that will start a job.
type pendingStart struct {
	ref      string
	accepted func(salt.Published) // may be nil
	answer   *salt.Published      // set once accepted has been called
}

// busState is what the listener has been told of the bus.
type busState int

const (
	busSuspended    busState = iota // events may be late, so silence means nothing
	busLive                         // events come as they happen
	busDisconnected                 // the connector has no connection to the bus
)

// follower turns a bus's records into calls of a listener. It keeps the adapter's promise that
// a request's Accepted runs before any event of its job.
type follower struct {
	mu       sync.Mutex // guards the rest, and is held while the listener runs
	listener salt.RelayListener
	pending  map[string]*pendingStart
	last     place  // of the last record that was delivered
	through  uint64 // the stream's number for the last message
	state    busState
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
	reading.Go(func() { r.options.Conn.Follow(ctx, r.options.Bus, subject(r.Name(), "bus"), from, r.handleBatch) })
	reading.Go(func() { r.watchSilence(ctx) })
	ticker := time.NewTicker(checkEvery / 4)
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

// watchSilence tells the listener of a connector that has sent no status for [silentAfter]. It counts only
// the seconds in which NATS answers and this process runs, since an outage of either loses no event.
func (r *Remote) watchSilence(ctx context.Context) {
	var silence time.Duration
	heard := r.heardAt()
	for retry.Sleep(ctx, statusEvery) {
		ping, cancel := context.WithTimeout(ctx, statusEvery)
		natsAnswers := r.options.Conn.Answers(ping)
		cancel()
		before := heard
		heard = r.heardAt()
		if !natsAnswers || !heard.Equal(before) || !r.Config().Known() {
			silence = 0
			continue
		}
		silence += statusEvery
		if silence == silentAfter {
			r.bus.fellSilent()
		}
	}
}

func (f *follower) fellSilent() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state != busDisconnected { // of which the listener has been told
		f.state = busSuspended
		f.listener.FellSilent()
	}
}

// check tells the listener whether silence on the bus means anything.
func (f *follower) check(connected bool, stored uint64, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	upToDate := f.through >= f.due || stored < f.due // or the stream was made again
	if upToDate {
		f.due, f.dueAt = stored, now
	}
	switch {
	case f.state == busLive && (!connected || now.Sub(f.dueAt) > silentAfter):
		f.state = busSuspended
		f.listener.Suspended()
	case f.state == busSuspended && connected && stored > 0 && f.through >= stored:
		f.state = busLive
		f.listener.Resumed()
	}
}

func (r *Remote) handleBatch(m wire.Message) {
	var b batch
	packed, err := r.options.Key.Unseal(m.Data, busLabel)
	if err == nil {
		err = wire.Unpack(packed, &b)
	}
	f := &r.bus
	f.mu.Lock()
	defer f.mu.Unlock()
	f.through = m.Through
	if err != nil { // if it was the connector's, the next number shows the loss
		return
	}
	skip := 0
	switch last := f.last; {
	case last.instance == "":
	case b.Instance != last.instance:
		if f.state != busDisconnected {
			f.listener.Disconnected("its connector has restarted")
		}
		f.state = busSuspended
		if b.Number == 1 { // its own record of connecting is yet to come
			f.state = busDisconnected
		}
	case b.Number < last.number:
		return
	case b.Number == last.number:
		skip = last.index + 1
	case b.Number > last.number+1:
		f.reconnected()
		f.listener.EventsDropped("JetStream no longer holds them")
	}
	for i := skip; i < len(b.Records); i++ {
		f.last = place{m.Place, b.Instance, b.Number, i}
		f.deliver(b.Records[i], f.last.String())
	}
}

// reconnected lets [follower.check] resume the listener once it has caught up.
func (f *follower) reconnected() {
	if f.state == busDisconnected {
		f.state = busSuspended
	}
}

func (f *follower) deliver(rec record, at string) {
	switch rec.Kind {
	case kindEvent:
		// Our own clock, since verdicts compare it with times that we take.
		f.listener.Event(salt.Event{Tag: rec.Text, Data: rec.Data, Size: rec.Size, Received: time.Now(), Position: at})
		return
	case kindConnected:
		f.reconnected()
	case kindDropped:
		f.listener.EventsDropped(rec.Text)
	case kindDisconnected:
		f.state = busDisconnected
		f.listener.Disconnected(rec.Text)
	case kindLost:
		f.listener.FrameSkipped(rec.Text)
	case kindAccepted:
		if waiting := f.pending[rec.Text]; waiting != nil {
			waiting.accept(rec.Published)
		} else if rec.Data != nil {
			f.listener.OrphanedPublish(rec.Data, rec.Published)
		}
	}
	f.listener.Reached(at)
}

func (f *pendingStart) accept(p salt.Published) {
	if f.answer == nil && f.accepted != nil {
		f.accepted(p)
	}
	f.answer = &p
}

func (f *follower) expect(accepted func(salt.Published)) *pendingStart {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		f.pending = map[string]*pendingStart{}
	}
	waiting := &pendingStart{ref: rand.Text(), accepted: accepted}
	f.pending[waiting.ref] = waiting
	return waiting
}

// finish ends a request with the connector's reply, or with the bus's if that alone has come.
func (f *follower) finish(waiting *pendingStart, published salt.Published, err error) (salt.Published, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.pending, waiting.ref)
	switch {
	case err == nil:
		waiting.accept(published)
	case errors.Is(err, salt.ErrUnconfirmed) && waiting.answer != nil:
		return *waiting.answer, nil
	}
	return published, err
}
