package events

import (
	"sync/atomic"
	"time"
)

// Most of what a delivery costs is the write to the client, whether that holds one event or
// fifty. So after many readers were woken, the next events wait a moment and go out together.
// An event that follows a quiet time never waits, and nor does any while readers are few.
const (
	fewReaders     = 10
	pausePerReader = 100 * time.Microsecond
	longestPause   = 15 * time.Millisecond
)

// bell wakes a log's readers. The log's lock guards it.
type bell struct {
	wake    chan struct{} // closed and replaced by each ring
	waiting atomic.Int64  // readers that were given wake; they hold only the read lock

	// These count what has been appended since the last ring.
	events int
	bytes  int64

	quietUntil time.Time
	timer      *time.Timer // set while a ring is put off
}

// announceLocked rings now, or sees to it that a ring follows the pause.
func (l *Log) announceLocked() {
	b := &l.bell
	pause := time.Until(b.quietUntil)
	switch {
	case pause <= 0 || b.bytes >= min(readLimit, l.maxBytes):
		b.ring()
	case b.timer == nil:
		wake := b.wake
		b.timer = time.AfterFunc(pause, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if b.wake == wake {
				b.ring()
			}
		})
	}
}

func (b *bell) ring() {
	if b.timer != nil {
		b.timer.Stop()
	}
	close(b.wake)
	b.wake, b.events, b.bytes, b.timer, b.quietUntil = make(chan struct{}), 0, 0, nil, time.Time{}
	if woken := b.waiting.Swap(0); woken >= fewReaders {
		b.quietUntil = time.Now().Add(min(time.Duration(woken)*pausePerReader, longestPause))
	}
}
