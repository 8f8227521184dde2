package events

import "context"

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
