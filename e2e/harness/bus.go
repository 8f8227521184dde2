package harness

import (
	"slices"
	"sync"
	"testing"

	"saltgate/internal/salt"
	"saltgate/jobs"
)

// ProbeUser is the name under which the master announces a routine probe.
const ProbeUser = "saltgate"

// A BusTally counts what a master sends its minions, from its bus and so without trusting Saltgate.
type BusTally struct {
	t testing.TB

	mu        sync.Mutex // guards the rest
	announced []salt.Event
	starts    map[string]int // by jid
}

// NewBusTally counts from now until the test ends.
func NewBusTally(t testing.TB, master Master) *BusTally {
	t.Helper()
	config, err := salt.LoadConfig(master.ConfigDir())
	Must(t, err)
	client, tally := salt.New(config, nil), &BusTally{t: t, starts: map[string]int{}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { client.Run(t.Context(), tally) })
	Eventually(t, "the tally is connected to the bus", func() bool { return client.Health().BusConnected })
	return tally
}

// Probes lists the functions of the probes that a minion was sent.
func (b *BusTally) Probes(minion string) []string {
	return b.sent(minion, func(user, _ string) bool { return user == ProbeUser })
}

// FindJobs counts the times that others, such as the salt command, asked a minion for a job.
func (b *BusTally) FindJobs(minion string) int {
	return len(b.sent(minion, func(user, function string) bool { return user != ProbeUser && function == jobs.FindJob }))
}

// StartEvents counts those of a job.
func (b *BusTally) StartEvents(jid string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.starts[jid]
}

func (b *BusTally) sent(minion string, keep func(user, function string) bool) (functions []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.announced {
		function := e.Data.Str("fun")
		if slices.Contains(e.Data.Strings("minions"), minion) && keep(e.Data.Str("user"), function) {
			functions = append(functions, function)
		}
	}
	return functions
}

// Event implements [salt.Listener].
func (b *BusTally) Event(e salt.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch tag := salt.ParseTag(e.Tag); {
	case tag.Family == "job" && tag.Kind == "new":
		b.announced = append(b.announced, e)
	case tag.Family == "job" && tag.Kind == "start":
		b.starts[tag.JID]++
	}
}

// Connected implements [salt.Listener].
func (*BusTally) Connected() {}

// Disconnected implements [salt.Listener].
func (b *BusTally) Disconnected(reason string) { b.FrameSkipped(reason) }

// FrameSkipped implements [salt.Listener].
func (b *BusTally) FrameSkipped(reason string) { b.t.Errorf("the tally lost events: %s", reason) }
