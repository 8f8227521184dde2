package events

import (
	"context"
	"errors"
	"testing"
)

func TestAMirrorHasEachEventOnceOrAGap(t *testing.T) {
	type put struct{ first, count int }
	for name, c := range map[string]struct {
		puts []put
		want string
	}{
		"in order":                     {[]put{{1, 2}, {3, 1}}, "1 2 3"},
		"a batch again":                {[]put{{1, 2}, {3, 1}, {1, 2}, {3, 1}}, "1 2 3"},
		"a batch that overlaps":        {[]put{{1, 2}, {2, 3}}, "1 2 3 4"},
		"a batch is missing":           {[]put{{1, 2}, {5, 2}}, "too_old 5 6"},
		"a batch that cannot be read":  {[]put{{1, 2}, {5, 0}, {5, 1}}, "too_old 5"},
		"a skip to where it is before": {[]put{{1, 2}, {2, 0}, {3, 0}}, "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			l := NewMirror("epoch", 1<<20)
			r := after(t, l, "")
			for _, p := range c.puts {
				l.Put(uint64(p.first+p.count-1), numbered(p.first, p.count))
			}
			read := drain(r)
			if last := read[len(read)-1]; describe(read) != c.want || last.ID != "epoch-"+string(last.Data) {
				t.Errorf("got %q up to %s, want %q", describe(read), last.ID, c.want)
			}
		})
	}
}

func TestAMirrorKnowsWhatItHasYetToGet(t *testing.T) {
	l := NewMirror("epoch", 1<<20)
	l.Put(2, numbered(1, 2))
	for cursor, want := range map[string]bool{"epoch-3": true, "epoch-2": false, "other-3": false, "epoch-x": false, "": false} {
		if l.Behind(cursor) != want {
			t.Errorf("Behind(%q) = %v", cursor, !want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if !errors.Is(l.Reach(ended, 3), context.Canceled) || l.Reach(ended, 2) != nil {
		t.Error("it must have reached 2, and not 3")
	}
	go l.Put(3, []Event{{Type: TypeGap, Data: Gap(GapBusLost, "lost").Data}})
	if err := l.Reach(t.Context(), 3); err != nil || l.Gaps(GapBusLost) != 1 {
		t.Errorf("got %v and %d gaps, want the one that was put", err, l.Gaps(GapBusLost))
	}
}
