package events

import (
	"encoding/json"
	"errors"
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// numbered returns count events whose data are the numbers from first.
func numbered(first, count int) []Event {
	batch := make([]Event, count)
	for i := range batch {
		batch[i] = Event{Type: TypeSalt, Data: json.RawMessage(strconv.Itoa(first + i))}
	}
	return batch
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func after(t failer, l *Log, cursor string) *Reader {
	t.Helper()
	r, err := l.After(cursor)
	if err != nil {
		t.Fatalf("After(%q): %v", cursor, err)
	}
	return r
}

func drain(r *Reader) (all []*Event) {
	for wake := (<-chan struct{})(nil); wake == nil; {
		all, wake = r.Read(all)
	}
	return all
}

// describe gives each event's number, or a gap's reason.
func describe(batch []*Event) string {
	words := make([]string, len(batch))
	for i, e := range batch {
		words[i] = string(e.Data)
		var gap struct{ Reason string }
		if e.Type == TypeGap && json.Unmarshal(e.Data, &gap) == nil {
			words[i] = gap.Reason
		}
	}
	return strings.Join(words, " ")
}

func TestTextThatIsNoIDIsRefused(t *testing.T) {
	for _, cursor := range []string{"7", "-7", "abc-", "abc-x", "abc--1", "abc-1.5", "abc-18446744073709551616"} {
		if _, err := NewLog(1).After(cursor); !errors.Is(err, ErrBadCursor) {
			t.Errorf("After(%q) = %v, want ErrBadCursor", cursor, err)
		}
	}
}

func TestAStalledReaderHoldsNothingAndIsToldOfItsLoss(t *testing.T) {
	const limit = 4 << 10
	l := NewLog(limit)
	stalled := after(t, l, "")
	for n := 1; n <= 1000; n++ {
		l.Append(numbered(n, 1)...)
		if l.bytes > limit {
			t.Fatalf("the log holds %d bytes after event %d", l.bytes, n)
		}
	}
	got := drain(stalled)
	gap, kept := got[0], got[1:]
	if describe(got[:1]) != GapTooOld || gap.Subject != Lagged || string(kept[0].Data) != strconv.Itoa(1001-len(kept)) {
		t.Fatalf("got %s", describe(got))
	}
	if again := drain(after(t, l, gap.ID)); !slices.Equal(again, kept) {
		t.Errorf("resuming after the gap gave %s, want %s", describe(again), describe(kept))
	}
}

func TestAGapCountsOnceForTheLogOrForEachReaderThatHasIt(t *testing.T) {
	l := NewLog(1)
	origin := l.Head()
	l.Append(numbered(1, 1)...)
	l.Append(Gap(GapBusLost, "lost"))
	for _, cursor := range []string{origin, origin, "other-1"} {
		drain(after(t, l, cursor))
	}
	want := map[string]uint64{GapBusLost: 1, GapTooOld: 2, GapRestarted: 1}
	for _, reason := range GapReasons() {
		if got := l.Gaps(reason); got != want[reason] {
			t.Errorf("Gaps(%s) = %d, want %d", reason, got, want[reason])
		}
	}
}

func TestMemoryThatASubjectKeepsCountsAgainstTheLimit(t *testing.T) {
	l := NewLog(1 << 20)
	r := after(t, l, "")
	l.Append(Event{Type: TypeSalt, SubjectBytes: 1 << 20})
	l.Append(numbered(2, 1)...)
	if got := describe(drain(r)); got != "too_old 2" {
		t.Errorf("got %q", got)
	}
}

func TestOneReadIsBoundedInBytes(t *testing.T) {
	l := NewLog(64 << 20)
	r := after(t, l, "")
	large := Event{Type: TypeSalt, Data: json.RawMessage(strconv.Quote(strings.Repeat("x", readLimit)))}
	l.Append(large, large, large)
	if first, _ := r.Read(nil); len(first) != 1 || len(drain(r)) != 2 {
		t.Errorf("the first read took %d events, want 1 and then the other 2", len(first))
	}
}

func TestOnlyAnEventWakesAReader(t *testing.T) {
	l := NewLog(1 << 20)
	_, wake := after(t, l, "").Read(nil)
	l.Append()
	if closed(wake) {
		t.Error("an empty batch woke the reader")
	}
	l.Append(numbered(1, 1)...)
	if !closed(wake) {
		t.Error("an event did not wake the reader")
	}
}

func TestAReaderWhoDropsAndResumesGetsEachEventOnceOrAGap(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		l := NewLog(rapid.Int64Range(1, 20_000).Draw(t, "limit"))
		lastID := l.Head()
		r, appended, last, afterGap := after(t, l, lastID), 0, 0, false
		take := func(batch []*Event) {
			for _, e := range batch {
				lastID = e.ID
				if e.Type == TypeGap {
					afterGap = true
					continue
				}
				n, _ := strconv.Atoi(string(e.Data))
				if n <= last || (n > last+1) != afterGap {
					t.Fatalf("event %d follows %d; a gap between: %v", n, last, afterGap)
				}
				last, afterGap = n, false
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				count := rapid.IntRange(1, 20).Draw(t, "count")
				l.Append(numbered(appended+1, count)...)
				appended += count
			},
			"read": func(*rapid.T) {
				batch, _ := r.Read(nil)
				take(batch)
			},
			"drop within a batch": func(t *rapid.T) {
				batch, _ := r.Read(nil)
				take(batch[:rapid.IntRange(0, len(batch)).Draw(t, "received")])
				r = after(t, l, lastID)
			},
		})
		take(drain(r))
		if last != appended {
			t.Fatalf("the reader ended at %d of %d", last, appended)
		}
	})
}

func TestAnEventIsOneLineOfJSON(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 123456789, time.FixedZone("", 3600))
	e := Event{ID: "a-1", Type: TypeSalt, Time: at, Tag: "two\nlines", Subject: "private"}.Encoded()
	const head = `{"id":"a-1","type":"salt","time":"2026-03-01T11:00:00.123456Z","tag":"two\nlines","data":`
	other := e.WithData(json.RawMessage(`[1]`))
	if got := string(other.JSON()); got != head+`[1]}` {
		t.Errorf("the copy is %s", got)
	}
	if got := string(e.JSON()); got != head+`{}}` {
		t.Errorf("the original is %s", got)
	}
}

func FuzzAnEventIsWhatEncodingJSONWrites(f *testing.F) {
	for _, seed := range []string{"", "web1", `a"b`, `a\b`, "<", ">", "&", "\x00", "\x7f", "é\u2028", "\xff"} {
		f.Add(seed, "plain", int64(len(seed))*1_000_100)
		f.Add("", seed, int64(1_772_366_400_123_456_789))
	}
	f.Fuzz(func(t *testing.T, one, other string, at int64) {
		e := Event{ID: one, Type: other, Time: time.Unix(0, at), Tag: one, Job: other, Minion: one, Data: json.RawMessage("[1]")}.Encoded()
		if want, err := json.Marshal(e); err != nil || string(want) != string(e.JSON()) {
			t.Errorf("got %s, want %s (%v)", e.JSON(), want, err)
		}
	})
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"epoch-0", "epoch-3", "epoch-4", "other-1", "-", "epoch-18446744073709551615"} {
		f.Add(seed)
	}
	l := NewLog(1 << 20)
	l.epoch = "epoch"
	l.Append(numbered(1, 3)...)
	f.Fuzz(func(t *testing.T, cursor string) {
		if r, err := l.After(cursor); err == nil {
			if got := describe(drain(r)); !slices.Contains([]string{"restarted 1 2 3", "1 2 3", "2 3", "3", ""}, got) || r.Cursor() != l.Head() {
				t.Errorf("got %q, ending at %s", got, r.Cursor())
			}
		}
	})
}
