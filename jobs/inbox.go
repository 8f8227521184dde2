package jobs

import (
	"sync"

	"saltgate/events"
	"saltgate/internal/salt"
	"saltgate/internal/value"
)

const (
	// inboxBytes bounds the bus events that wait for the loop, by their size on the wire.
	inboxBytes = 128 << 20
	// packedBeyond is the backlog from which events wait as msgpack. Decoded, a state run's
	// result takes several times its size on the wire.
	packedBeyond = 4 << 20
	// batchTasks and batchBytes bound one turn of the loop, and so one commit.
	batchTasks = 4000
	batchBytes = 8 << 20
)

type task struct {
	run   func(*tracker)
	bytes int
}

// inbox queues tasks for the loop without ever blocking the sender. Bus events are
// bounded by size. Other tasks are bounded by their senders, who wait for them.
type inbox struct {
	ready chan struct{} // holds a token while tasks wait

	mu       sync.Mutex // guards the rest
	tasks    []task
	bytes    int
	dropping bool
	packing  scratch
}

func newInbox() *inbox { return &inbox{ready: make(chan struct{}, 1)} }

func (in *inbox) post(run func(*tracker)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.addLocked(task{run: run})
}

// postEvent drops events while the inbox is over its limit. When it has drained to
// half, the loop is told that it missed some.
func (in *inbox) postEvent(e salt.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.dropping = in.dropping || in.bytes > inboxBytes; !in.dropping {
		in.addLocked(task{run: in.holdLocked(e), bytes: e.Size + 256})
	}
}

func (in *inbox) holdLocked(e salt.Event) func(*tracker) {
	if in.bytes > packedBeyond {
		if packed, err := value.AppendMsgpack(in.packing, e.Data); err == nil {
			packed, e.Data = in.packing.keep(packed), nil
			return func(t *tracker) {
				data, _ := value.DecodeMsgpack(packed) // it has been decoded before
				e.Data, _ = data.(value.Map)
				t.hear(e)
			}
		}
	}
	return func(t *tracker) { t.hear(e) }
}

func (in *inbox) addLocked(t task) {
	in.tasks = append(in.tasks, t)
	in.bytes += t.bytes
	in.signal()
}

func (in *inbox) signal() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

// take removes one batch.
func (in *inbox) take() []task {
	in.mu.Lock()
	defer in.mu.Unlock()
	var batch []task
	for taken := 0; len(in.tasks) > 0 && len(batch) < batchTasks && taken < batchBytes; in.tasks = in.tasks[1:] {
		batch = append(batch, in.tasks[0])
		taken += in.tasks[0].bytes
		in.bytes -= in.tasks[0].bytes
		in.tasks[0] = task{}
	}
	if in.dropping && in.bytes < inboxBytes/2 {
		in.dropping = false
		in.addLocked(task{run: func(t *tracker) {
			t.missed(events.GapOverload, "Events were lost: the bus brought more than Saltgate could take in.")
		}})
	}
	if len(in.tasks) > 0 {
		in.signal()
	}
	return batch
}

func (in *inbox) backlog() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.tasks)
}

// Event implements [salt.Listener].
func (s *Service) Event(e salt.Event) { s.inbox.postEvent(e) }

// Connected implements [salt.Listener].
func (s *Service) Connected() { s.inbox.post((*tracker).connected) }

// Disconnected implements [salt.Listener].
func (s *Service) Disconnected(reason string) {
	s.inbox.post(func(t *tracker) { t.disconnected(reason) })
}

// Lost implements [salt.Listener].
func (s *Service) Lost(reason string) {
	s.inbox.post(func(t *tracker) {
		t.missed(events.GapBusCorrupt, "An event was lost: its frame on the bus could not be read ("+reason+").")
	})
}
