package events

import "context"

// Journal is the way into a log. A [Log] is its own. Where gateways share their events, it is
// what they share, and each one's log is a mirror of it.
type Journal interface {
	// Commit makes a change and adds its events, both or neither.
	Commit(ctx context.Context, change Change) error
	// Settle returns when the log holds the events of all that has been committed.
	Settle(ctx context.Context) error
}

// Change is one commit.
type Change struct {
	// Write, which may be nil, makes at most one write to the store, with the context that it is given.
	Write  func(context.Context) error
	Events []Event
	// Places says, by master, how much of its bus the change reflects, where that can be heard again.
	Places map[string]string
}

// Commit implements [Journal].
func (l *Log) Commit(ctx context.Context, change Change) error {
	if change.Write != nil {
		if err := change.Write(ctx); err != nil {
			return err
		}
	}
	l.Append(change.Events...)
	return nil
}

// Settle implements [Journal]. A commit in progress is its caller's to wait for.
func (l *Log) Settle(context.Context) error { return nil }

// Portable is an event's Subject that can go to another gateway.
type Portable interface {
	// Pack names the [Unpacker]. Subjects that give the very same slice as shared have it sent once.
	Pack() (kind string, shared, own []byte)
}

// Unpacker reverses [Portable.Pack], in two steps.
type Unpacker func(shared []byte) (func(own []byte) (subject any, err error), error)

// Await returns when done is true. It asks at once, and then after each gap and each event that concerns it.
func (l *Log) Await(ctx context.Context, concerns func(*Event) bool, done func() (bool, error)) error {
	reader, _ := l.After("") // the empty cursor is always good
	var batch []*Event
	for ask := true; ; {
		if ask {
			if over, err := done(); over || err != nil {
				return err
			}
		}
		var wake <-chan struct{}
		batch, wake = reader.Read(batch[:0])
		ask = false
		for _, e := range batch {
			ask = ask || e.Type == TypeGap || concerns(e)
		}
		if clear(batch); wake != nil {
			select {
			case <-wake:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
