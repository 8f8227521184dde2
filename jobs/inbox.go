package jobs

import (
	"sync"

	"saltgate/events"
	"saltgate/internal/base/value"
	"saltgate/internal/salt"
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

// task is a function for the loop to run, or else a bus event for it to hear.
type task struct {
	run   func(*tracker)
	event salt.Event
	from  *link
	// unpack gives the event's data if that is packed. Any goroutine may call it ahead of the loop.
	unpack func() value.Map
	bytes  int
}

// inbox queues tasks for the loop without ever blocking the sender. Bus events are
// bounded by size. Other tasks are bounded by their senders, who wait for them.
type inbox struct {
	ready chan struct{} // holds a token while tasks wait

	mu    sync.Mutex // guards the rest
	tasks []task
	bytes int
	// dropped holds the masters whose events are being dropped. If one is, all are.
	dropped map[*link]bool
	packing scratch
}

func newInbox() *inbox { return &inbox{ready: make(chan struct{}, 1), dropped: map[*link]bool{}} }

func (in *inbox) post(run func(*tracker)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.addLocked(task{run: run})
}

// postEvent drops events while the inbox is over its limit. When it has drained to
// half, the loop is told that it missed some.
func (in *inbox) postEvent(from *link, e salt.Event) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.dropped) > 0 || in.bytes > inboxBytes {
		in.dropped[from] = true
		return
	}
	hearing := in.hearingLocked(e)
	hearing.from = from
	in.addLocked(hearing)
}

func (in *inbox) hearingLocked(e salt.Event) task {
	hearing := task{bytes: e.Size + 256}
	if in.bytes > packedBeyond {
		if packed, err := value.AppendMsgpack(in.packing, e.Data); err == nil {
			packed, e.Data = in.packing.keep(packed), nil
			hearing.unpack = sync.OnceValue(func() value.Map {
				decoded, _ := value.DecodeMsgpack(packed) // it has been decoded before
				data, _ := decoded.(value.Map)
				return data
			})
		}
	}
	hearing.event = e
	return hearing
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
	count := 0
	for left := in.bytes - batchBytes; count < min(len(in.tasks), batchTasks) && in.bytes > left; count++ {
		in.bytes -= in.tasks[count].bytes
	}
	batch := in.tasks[:count:count] // which the loop clears
	if in.tasks = in.tasks[count:]; len(in.tasks) == 0 {
		in.tasks = nil
	}
	if in.bytes < inboxBytes/2 {
		for l := range in.dropped {
			in.addLocked(task{run: func(t *tracker) {
				t.missed(l, events.GapOverload, "Events were lost: the bus brought more than Saltgate could take in.")
			}})
		}
		clear(in.dropped)
	}
	if len(in.tasks) > 0 {
		in.signal()
	}
	return batch
}

// work runs a batch of tasks and reports whether there were any.
func (t *tracker) work(batch []task) bool {
	var packed []func() value.Map
	for i := range batch {
		if batch[i].unpack != nil {
			packed = append(packed, batch[i].unpack)
		}
	}
	if packed != nil { // the loop is behind, so another core helps
		var helper sync.WaitGroup
		defer helper.Wait()
		helper.Go(func() {
			for i, unpack := range packed {
				packed[i] = nil
				unpack()
			}
		})
	}
	for i, next := range batch {
		batch[i] = task{} // its event is garbage once it is taken in
		if next.unpack != nil {
			next.event.Data = next.unpack()
		}
		if next.run != nil {
			next.run(t)
		} else {
			t.hear(next.from, next.event)
		}
	}
	return len(batch) > 0
}

func (in *inbox) backlog() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.tasks)
}
