package events

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// ErrBadCursor means that a text is not the id of an event.
var ErrBadCursor = errors.New("not an event id")

const (
	// eventOverhead is about what an event holds in memory beside its encoded line.
	eventOverhead = 320
	// readLimit bounds the bytes that a stalled reader keeps alive.
	readLimit = 256 << 10
)

// Log keeps the newest events in memory. Cursors name the log as well as a
// position, so a restart cannot pass for a clean resume.
type Log struct {
	epoch    string
	maxBytes int64
	gaps     map[string]*atomic.Uint64 // by reason

	mu       sync.RWMutex // guards the rest
	events   []*Event
	dropped  uint64 // events that have left the buffer; the first kept has this position + 1
	bytes    int64
	notifier notifier
}

// NewLog returns an empty log that keeps about maxBytes of events.
func NewLog(maxBytes int64) *Log {
	return newLog(strings.ToLower(rand.Text()[:8]), maxBytes)
}

func newLog(epoch string, maxBytes int64) *Log {
	gaps := map[string]*atomic.Uint64{}
	for _, reason := range GapReasons() {
		gaps[reason] = new(atomic.Uint64)
	}
	return &Log{epoch: epoch, maxBytes: maxBytes, gaps: gaps, notifier: notifier{wake: make(chan struct{})}}
}

// Gaps counts the gaps with one of the [GapReasons]: those in the log, and those of single readers.
func (l *Log) Gaps(reason string) uint64 { return l.gaps[reason].Load() }

func (l *Log) countGap(e *Event) {
	if count := l.gaps[e.gapReason]; count != nil {
		count.Add(1)
	}
}

// Append gives the events their ids and wakes all readers once, within [longestPause]. The
// buffer never drops what they have yet to be woken for, so a reader that keeps up survives a burst.
func (l *Log) Append(batch ...Event) {
	if len(batch) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range batch {
		e.ID = l.cursor(l.headLocked() + 1)
		encoded := e.Encoded()
		l.events = append(l.events, encoded)
		l.bytes += size(encoded)
		l.countGap(encoded)
		l.notifier.events++
		l.notifier.bytes += size(encoded)
	}
	for l.bytes > l.maxBytes && len(l.events) > l.notifier.events {
		l.bytes -= size(l.events[0])
		l.events[0] = nil
		l.events = l.events[1:]
		l.dropped++
	}
	l.announceLocked()
}

func size(e *Event) int64 { return int64(len(e.line)+e.SubjectBytes) + eventOverhead }

func (l *Log) headLocked() uint64 { return l.dropped + uint64(len(l.events)) }

func (l *Log) cursor(position uint64) string {
	return l.epoch + "-" + strconv.FormatUint(position, 10)
}

func parseCursor(cursor string) (epoch string, position uint64, err error) {
	epoch, digits, _ := strings.Cut(cursor, "-")
	position, err = strconv.ParseUint(digits, 10, 64)
	if err != nil || epoch == "" {
		return "", 0, ErrBadCursor
	}
	return epoch, position, nil
}

// Head returns the cursor after the newest event.
func (l *Log) Head() string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.cursor(l.headLocked())
}

// Reader is one position in a log. It holds no resources and is not safe for
// concurrent use.
type Reader struct {
	log      *Log
	position uint64
	foreign  bool          // the cursor was not of this log, and the reader has yet to say so
	lastWake chan struct{} // the last wake that it was given
}

// After returns a reader of the events that follow the cursor. The empty cursor
// means now. A cursor of an earlier run gives a gap, then all that is kept.
func (l *Log) After(cursor string) (*Reader, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if cursor == "" {
		return &Reader{log: l, position: l.headLocked()}, nil
	}
	epoch, position, err := parseCursor(cursor)
	if err != nil {
		return nil, err
	}
	if epoch != l.epoch || position > l.headLocked() {
		return &Reader{log: l, foreign: true}, nil
	}
	return &Reader{log: l, position: position}, nil
}

// Lagged is the Subject of a gap that one reader has, unlike a gap in the log itself.
const Lagged = "lagged"

// Cursor returns the id of the last event read.
func (r *Reader) Cursor() string { return r.log.cursor(r.position) }

// Read appends waiting events to dst and never blocks. If none were waiting, wake
// is closed soon after there are; otherwise it is nil. If events were lost, the one
// event appended is a gap.
func (r *Reader) Read(dst []*Event) (batch []*Event, wake <-chan struct{}) {
	l := r.log
	l.mu.RLock()
	defer l.mu.RUnlock()
	if r.foreign || r.position < l.dropped {
		gap := Gap(GapTooOld, "Events were lost: they left the buffer before this client read them.")
		if r.foreign {
			gap = Gap(GapRestarted, "Events were lost: Saltgate has restarted since that event.")
		}
		r.foreign, r.position = false, l.dropped
		gap.ID, gap.Subject = r.Cursor(), Lagged
		l.countGap(&gap)
		return append(dst, gap.Encoded()), nil
	}
	if r.position == l.headLocked() {
		if r.lastWake != l.notifier.wake {
			r.lastWake = l.notifier.wake
			l.notifier.waiting.Add(1)
		}
		return dst, r.lastWake
	}
	var taken int64
	for _, e := range l.events[r.position-l.dropped:] {
		if taken >= readLimit {
			break
		}
		taken += size(e)
		dst = append(dst, e)
		r.position++
	}
	return dst, nil
}
