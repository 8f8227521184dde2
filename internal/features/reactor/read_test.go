package reactor_test

import (
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/search"
	"saltgate/internal/features/reactor"
	"saltgate/jobs"
)

func TestASearchCoversOnlyTheEventsThatItsReaderSees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, now := start(t, runnerRule), time.Now()
		w.locked(func() {
			for _, tag := range []string{"app/go", "salt/job/20260301101500123456/ret/web1"} {
				event := []byte(`{"path": "C:\\temp", "_stamp": "2026-03-01"}`)
				w.records = append(w.records, reactor.Record{Reaction: reactor.Reaction{ID: tag, Tag: tag, Event: event, CreatedAt: now}})
			}
		})
		want := func(v jobs.Viewer, f reactor.Filter, count int) {
			t.Helper()
			page, err := w.service.List(t.Context(), v, f)
			if err != nil || len(page.Items) != count {
				t.Errorf("%+v found %d, want %d; %v", f, len(page.Items), count, err)
			}
		}
		path := reactor.Filter{Words: search.Parse(`c:\temp`)}
		want(admin{}, path, 2)
		want(tagWatcher{}, reactor.Filter{}, 2)
		want(tagWatcher{}, path, 1)
		want(admin{}, reactor.Filter{Words: search.Parse("2026")}, 0)
		want(admin{}, reactor.Filter{Until: now}, 0)
		want(admin{}, reactor.Filter{Until: now.Add(time.Second)}, 2)
	})
}
