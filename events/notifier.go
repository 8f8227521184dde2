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

// notifier wakes a log's readers. The log's lock guards it.
type notifier struct {
	wake    chan struct{} // closed and replaced by each notification
	waiting atomic.Int64  // readers that were given wake; they hold only the read lock

	// These count what has been appended since the last notification.
	events int
	bytes  int64

	quietUntil time.Time
	timer      *time.Timer // set while a notification is put off
}

// announceLocked notifies now, or sees to it that a notification follows the pause.
func (l *Log) announceLocked() {
	n := &l.notifier
	pause := time.Until(n.quietUntil)
	switch {
	case pause <= 0 || n.bytes >= min(readLimit, l.maxBytes):
		n.notify()
	case n.timer == nil:
		wake := n.wake
		n.timer = time.AfterFunc(pause, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if n.wake == wake {
				n.notify()
			}
		})
	}
}

func (n *notifier) notify() {
	if n.timer != nil {
		n.timer.Stop()
	}
	close(n.wake)
	n.wake, n.events, n.bytes, n.timer, n.quietUntil = make(chan struct{}), 0, 0, nil, time.Time{}
	if woken := n.waiting.Swap(0); woken >= fewReaders {
		n.quietUntil = time.Now().Add(min(time.Duration(woken)*pausePerReader, longestPause))
	}
}
