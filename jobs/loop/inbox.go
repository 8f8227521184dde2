package loop

import (
	"sync"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const (
	// inboxBytes bounds the bus events that wait for the loop, by their size on the wire.
	inboxBytes = 128 << 20
	// packedBeyond is the backlog from which events wait as msgpack. Decoded, a state run's
	// result takes several times its size on the wire.
	packedBeyond = 4 << 20
	// eventOverhead is about what a waiting event takes beside its data.
	eventOverhead = 256
	// batchTasks and batchBytes bound one turn of the loop, and so one commit.
	batchTasks = 4000
	batchBytes = 8 << 20
)

// EventHandler takes the events of one master's bus. Its methods run in the loop.
type EventHandler interface {
	HandleEvent(salt.Event)
	// HandleOverload says that events were dropped, because too many waited.
	HandleOverload()
}

// task is a function for the loop to run, or else a bus event for a handler.
type task struct {
	run     func()
	event   salt.Event
	handler EventHandler
	// handle, if it is set, stands in for the handler.
	handle func(salt.Event)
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
	// dropping holds the handlers whose events are being dropped. If one's are, all are.
	dropping map[EventHandler]bool
	scratch  value.Scratch
}

func newInbox() *inbox {
	return &inbox{ready: make(chan struct{}, 1), dropping: map[EventHandler]bool{}}
}

func (in *inbox) post(run func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.addLocked(task{run: run})
}

// postEvent drops events while the inbox is over its limit. When it has drained to
// half, their handlers are told.
func (in *inbox) postEvent(handler EventHandler, e salt.Event, handle func(salt.Event)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.dropping) > 0 || in.bytes > inboxBytes {
		in.dropping[handler] = true
		return
	}
	t := task{event: e, handler: handler, handle: handle, bytes: e.Size + eventOverhead}
	if in.bytes > packedBeyond {
		in.packLocked(&t)
	}
	in.addLocked(t)
}

func (in *inbox) packLocked(t *task) {
	packed, err := value.AppendMsgpack(in.scratch, t.event.Data)
	if err != nil {
		return
	}
	packed = in.scratch.Keep(packed)
	t.event.Data = nil
	t.unpack = sync.OnceValue(func() value.Map {
		decoded, _ := value.DecodeMsgpack(packed) // it has been decoded before
		data, _ := decoded.(value.Map)
		return data
	})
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
	count, bytes := 0, 0
	for count < min(len(in.tasks), batchTasks) && bytes < batchBytes {
		bytes += in.tasks[count].bytes
		count++
	}
	batch := in.tasks[:count:count] // which runTasks clears
	in.tasks = in.tasks[count:]
	in.bytes -= bytes
	if len(in.tasks) == 0 {
		in.tasks = nil
	}
	if in.bytes < inboxBytes/2 {
		for handler := range in.dropping {
			in.addLocked(task{run: handler.HandleOverload})
		}
		clear(in.dropping)
	}
	if len(in.tasks) > 0 {
		in.signal()
	}
	return batch
}

func (in *inbox) length() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.tasks)
}

// oldestEvent returns when the first waiting event came, or now if none waits.
func (in *inbox) oldestEvent(now time.Time) time.Time {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i := range in.tasks {
		if at := in.tasks[i].event.Received; !at.IsZero() && at.Before(now) {
			return at
		}
	}
	return now
}

// runTasks runs a batch, and reports whether it held any task.
func runTasks(batch []task) bool {
	defer unpackAhead(batch)()
	for i, t := range batch {
		batch[i] = task{} // its event is garbage once it is handled
		if t.unpack != nil {
			t.event.Data = t.unpack()
		}
		switch {
		case t.run != nil:
			t.run()
		case t.handle != nil:
			t.handle(t.event)
		default:
			t.handler.HandleEvent(t.event)
		}
	}
	return len(batch) > 0
}

// unpackAhead has another core decode the packed events, which are there because the loop is behind.
func unpackAhead(batch []task) (wait func()) {
	var unpackers []func() value.Map
	for i := range batch {
		if batch[i].unpack != nil {
			unpackers = append(unpackers, batch[i].unpack)
		}
	}
	if unpackers == nil {
		return func() {}
	}
	var helper sync.WaitGroup
	helper.Go(func() {
		for i, unpack := range unpackers {
			unpackers[i] = nil
			unpack()
		}
	})
	return helper.Wait
}
