package connector

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/value"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/salt"
)

const (
	// bufferBytes bounds the events that wait for NATS, by their size on the wire.
	bufferBytes = 128 << 20
	batchBytes  = 256 << 10
	// stuckAfter is how long a batch may wait before gateways are told that they are not getting the events.
	stuckAfter = 2 * time.Second
	// aliveEvery keeps a recent message in the stream, by which a gateway knows that it has read all.
	aliveEvery = 10 * time.Second
)

// relay listens to the bus, and stores its events in JetStream in order. It never makes the bus wait.
type relay struct {
	Options
	instance string
	ready    chan struct{} // holds a token while records wait

	mu       sync.Mutex // guards the rest
	records  []record
	bytes    int
	dropping bool
	closed   bool
	stored   uint64
	// failure is why the current batch is not stored. since is when it was taken.
	failure error
	since   time.Time
}

func newRelay(o Options) *relay {
	return &relay{Options: o, instance: rand.Text()[:12], ready: make(chan struct{}, 1)}
}

func (r *relay) Event(e salt.Event)         { r.add(record{Text: e.Tag, Data: e.Data, Size: e.Size}) }
func (r *relay) Connected()                 { r.add(record{Kind: kindConnected}) }
func (r *relay) Disconnected(reason string) { r.add(record{Kind: kindDisconnected, Text: reason}) }
func (r *relay) FrameSkipped(reason string) { r.add(record{Kind: kindLost, Text: reason}) }

func (r *relay) accepted(ref string, metadata value.Map, p salt.Published) {
	r.add(record{Kind: kindAccepted, Text: ref, Data: metadata, Published: p})
}

func (rec record) bytes() int { return rec.Size + 256 }

func (r *relay) add(rec record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes > bufferBytes {
		r.dropping = true
	}
	if !r.dropping || rec.Kind != kindEvent {
		r.addLocked(rec)
	}
}

func (r *relay) addLocked(rec record) {
	r.records = append(r.records, rec)
	r.bytes += rec.bytes()
	select {
	case r.ready <- struct{}{}:
	default:
	}
}

// close adds a last record. The relay's run ends once that is stored.
func (r *relay) close(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.addLocked(record{Kind: kindDisconnected, Text: reason})
}

func (r *relay) take() (records []record, closed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := 0
	for len(r.records) > 0 && taken < batchBytes {
		records = append(records, r.records[0])
		taken += r.records[0].bytes()
		r.records[0] = record{} // frees its data
		r.records = r.records[1:]
	}
	r.bytes -= taken
	if r.dropping && r.bytes < bufferBytes/2 {
		r.dropping = false
		r.addLocked(record{Kind: kindDropped, Text: "NATS took none for longer than the connector can hold them"})
	}
	r.since = time.Now()
	return records, r.closed
}

func (r *relay) run(ctx context.Context) {
	for number := uint64(1); ctx.Err() == nil; {
		records, closed := r.take()
		switch {
		case len(records) > 0:
			r.store(ctx, batch{Instance: r.instance, Number: number, Records: records})
			number++
		case closed:
			return
		default:
			select {
			case <-r.ready:
			case <-time.After(aliveEvery):
				r.add(record{Kind: kindAlive})
			case <-ctx.Done():
			}
		}
	}
}

// store tries until it succeeds, since the order must hold.
func (r *relay) store(ctx context.Context, b batch) {
	packed, err := wire.Pack(b)
	if err != nil { // the gateways see that its number is missing
		r.Log.Error("cannot encode events", "error", err)
		return
	}
	sealed := r.Key.Seal(packed, busLabel)
	for ctx.Err() == nil {
		stored, err := r.Conn.Store(ctx, subject(r.Name, "bus"), fmt.Sprint(b.Instance, "-", b.Number), sealed)
		r.recordResult(stored, err)
		if err == nil {
			return
		}
		retry.Sleep(ctx, retryPause)
	}
}

func (r *relay) recordResult(stored uint64, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case failure == nil && r.failure != nil:
		r.Log.Info("JetStream takes events again")
	case failure != nil && r.failure == nil:
		r.Log.Warn("events wait here until JetStream takes them; a gateway makes its stream", "error", failure)
	}
	r.failure = failure
	if failure == nil {
		r.stored = stored
	}
}

func (r *relay) progress() (stored uint64, stuck string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil && time.Since(r.since) > stuckAfter {
		stuck = r.failure.Error()
	}
	return r.stored, stuck
}
