package events

import (
	"context"
	"encoding/json"
)

// NewMirror returns an empty log whose events get their positions elsewhere, through [Log.Put].
// Mirrors of one epoch take each other's cursors.
func NewMirror(epoch string, maxBytes int64) *Log {
	return newLog(epoch, maxBytes)
}

// Put adds the events that end at a position, less those that the log has had. If some are
// missing before them, its readers get a gap. Only one goroutine may put.
func (l *Log) Put(last uint64, batch []Event) {
	head, before := l.position(), last-uint64(len(batch))
	if last <= head {
		return
	}
	if before > head {
		l.mu.Lock()
		l.events, l.bytes, l.dropped = nil, 0, before
		l.announceLocked()
		l.mu.Unlock()
	}
	batch = batch[max(head, before)-before:]
	for i := range batch {
		if batch[i].Type == TypeGap {
			var data struct {
				Reason string `json:"reason"`
			}
			_ = json.Unmarshal(batch[i].Data, &data) // without a reason it is only not counted
			batch[i].gapReason = data.Reason
		}
	}
	l.Append(batch...)
}

func (l *Log) position() uint64 {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.headLocked()
}

// Reach returns when the log has come to a position.
func (l *Log) Reach(ctx context.Context, position uint64) error {
	return l.Await(ctx, func(*Event) bool { return true }, func() (bool, error) { return l.position() >= position, nil })
}

// Behind reports whether the cursor is of this log, and of an event that it has yet to get.
func (l *Log) Behind(cursor string) bool {
	epoch, position, err := parseCursor(cursor)
	return err == nil && epoch == l.epoch && position > l.position()
}
