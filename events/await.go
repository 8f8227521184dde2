package events

import "context"

// Await returns when done is true. It asks at once, and then after each gap and each event that concerns it.
func (l *Log) Await(ctx context.Context, concerns func(*Event) bool, done func() (bool, error)) error {
	reader, _ := l.After("") // the empty cursor is always good
	var batch []*Event
	ask := true
	for {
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
		clear(batch)
		if wake != nil {
			select {
			case <-wake:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}
