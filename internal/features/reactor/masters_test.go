package reactor_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/features/reactor"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// west is a second master with the world's config.
type west struct{ *world }

func (west) Name() string { return "west" }

// westerner has every right on west, and none on the first master.
type westerner struct{ admin }

func (westerner) ID() string          { return "pam:westerner" }
func (westerner) SeesTag(string) bool { return false }
func (westerner) MayFire(string) bool { return false }

func (v westerner) On(master string) jobs.Viewer {
	if master == "west" {
		return v.admin
	}
	return v
}

func TestAReactionIsItsOwnMasters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, "")
		w.others, w.echo = []reactor.Master{west{w}}, false
		w.restart()
		id := w.fire(1)
		forged := value.MapOf("_stamp", "now", "saltgate", value.MapOf("reaction", id), "forged", true)
		w.service.Observe("west", salt.Event{Tag: "app/go", Data: forged, Received: time.Now()}, forged)
		synctest.Wait()
		if r, err := w.service.Get(t.Context(), admin{}, id); err != nil || !r.EventOmitted {
			t.Errorf("another master's event was taken for the one that was fired: %+v, %v", r, err)
		}
		if _, err := w.service.Get(t.Context(), westerner{}, id); !errors.Is(err, reactor.ErrNotFound) {
			t.Errorf("a read with rights on another master gave %v", err)
		}
		if _, err := w.service.Fire(t.Context(), westerner{}, "", "app/go", nil); !errors.Is(err, jobs.ErrForbidden) {
			t.Errorf("firing with rights on another master gave %v", err)
		}
		if r, err := w.service.Fire(t.Context(), westerner{}, "west", "app/go", nil); err != nil || r.Master != "west" {
			t.Errorf("firing on their own master gave %+v, %v", r, err)
		}
	})
}
