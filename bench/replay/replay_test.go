package replay_test

import (
	"errors"
	"sync"
	"testing"

	"saltgate/bench/replay"
	"saltgate/internal/lab"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

type listener struct {
	connected chan struct{}
	events    chan salt.Event
}

func (l listener) Event(e salt.Event) { l.events <- e }
func (l listener) Connected()         { close(l.connected) }
func (listener) Disconnected(string)  {}
func (listener) FrameSkipped(string)  {}

func TestTheAdapterTakesItForAMaster(t *testing.T) {
	m := replay.Start(t, replay.Options{Minions: 12, Users: []lab.User{{Name: "ann", Password: "right", ACL: []any{".*"}}}})
	m.OnPublish(func(job replay.Job) { job.Answer(m.States(20)) })
	config, err := salt.LoadConfig(m.ConfigDir())
	if err != nil {
		t.Fatal(err)
	}
	adapter, bus := salt.New(config, nil), listener{make(chan struct{}), make(chan salt.Event, 100)}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { adapter.Run(t.Context(), bus) })
	<-bus.connected

	if _, err := adapter.Login(t.Context(), "file", "ann", "wrong"); !errors.Is(err, salt.ErrAuthentication) {
		t.Errorf("a wrong password gave %v", err)
	}
	token, err := adapter.Login(t.Context(), "file", "ann", "right")
	if err != nil {
		t.Fatal(err)
	}
	published, err := adapter.Publish(t.Context(), salt.Publication{
		Credentials: salt.Credentials{Token: token.Token}, Target: "web00001*", Function: "state.apply",
	})
	if err != nil || len(published.Minions) != 2 || m.Publishes("state.*") != 1 {
		t.Fatalf("got %v, %v after %d publishes", published, err, m.Publishes("*"))
	}
	for _, want := range []string{"new", "publish", "ret/web000010", "ret/web000011"} {
		e := <-bus.events
		if e.Tag != "salt/job/"+published.JID+"/"+want {
			t.Errorf("got the event %s, want %s", e.Tag, want)
		}
		if states := diagnose.ReadStates(e.Data.Get("return")); e.Data.Has("return") && len(states) != 20 {
			t.Errorf("%s has %d states, want 20", e.Tag, len(states))
		}
	}
}
