package events

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// crowd is readers that have all just been woken, and wait again.
func crowd(t *testing.T, l *Log, count int) (one *Reader, wake <-chan struct{}) {
	readers := make([]*Reader, count)
	for i := range readers {
		readers[i] = after(t, l, "")
		for range 3 { // as a stream does that only sends heartbeats
			_, wake = readers[i].Read(nil)
		}
	}
	l.Append(numbered(0, 1)...)
	if !closed(wake) {
		t.Fatal("an event after a quiet time was put off")
	}
	for _, one = range readers {
		drain(one)
	}
	_, wake = one.Read(nil)
	return one, wake
}

func closed(wake <-chan struct{}) bool {
	select {
	case <-wake:
		return true
	default:
		return false
	}
}

func TestThePauseGrowsWithTheReadersUpToALimit(t *testing.T) {
	for readers, want := range map[int]time.Duration{1: 0, fewReaders - 1: 0, 50: 5 * time.Millisecond, 10_000: longestPause} {
		synctest.Test(t, func(t *testing.T) {
			l := NewLog(1 << 20)
			r, wake := crowd(t, l, readers)
			start := time.Now()
			l.Append(numbered(1, 1)...)
			l.Append(numbered(2, 1)...)
			<-wake
			if time.Since(start) != want {
				t.Errorf("%d readers waited %v, want %v", readers, time.Since(start), want)
			}
			if got := describe(drain(r)); got != "1 2" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestABurstEndsThePauseAndLosesNothing(t *testing.T) {
	for _, limit := range []int64{1 << 10, 64 << 20} {
		synctest.Test(t, func(t *testing.T) {
			l := NewLog(limit)
			r, wake := crowd(t, l, 1000)
			l.Append(numbered(1, 1)...)
			if closed(wake) {
				t.Error("there was no pause")
			}
			large := json.RawMessage(strconv.Quote(strings.Repeat("x", int(min(limit, readLimit)))))
			l.Append(Event{Type: TypeSalt, Data: large})
			if !closed(wake) {
				t.Errorf("with a buffer of %d bytes, the burst was put off", limit)
			}
			if got := drain(r); len(got) != 2 || describe(got[:1]) != "1" {
				t.Errorf("with a buffer of %d bytes, got %.50q", limit, describe(got))
			}
			_, wake = r.Read(nil)
			time.Sleep(time.Second)
			if closed(wake) {
				t.Error("the notification that was put off came as well")
			}
		})
	}
}
