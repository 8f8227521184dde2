package cluster_test

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The minions of a [fleet], and its syndic.
const (
	eastMinion = "web-east"
	westMinion = "web-west"
	bothMinion = "web-both" // attached to both masters, and run by the lab east
	deepMinion = "web-deep" // beneath the syndic
	syndicID   = "relay"    // an accepted key on west, with no minion behind it
)

// syndicWait is in seconds. It is twice Salt's own, for machines that are busy.
const syndicWait = 10

// A fleet is the masters east and west, and beneath west a syndic with the master lower.
type fleet struct{ east, west, lower *lab.Lab }

func startFleet(t *testing.T) fleet {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	key, err := lab.NewKeyPair()
	harness.Must(t, err)
	var f fleet
	var starts errgroup.Group
	for into, options := range map[**lab.Lab]lab.Options{
		&f.east: {Minions: []string{eastMinion}, MasterKey: key},
		&f.west: {Minions: []string{westMinion}, MasterKey: key, MasterConfig: map[string]any{"order_masters": true, "syndic_wait": syndicWait}},
		// The salt-syndic of 3008.4 hangs on ZeroMQ as it starts, at its second event to the master.
		&f.lower: {Minions: []string{deepMinion}, Version: lab.Salt3006},
	} {
		options.Users = []lab.User{harness.Admin, harness.Limited}
		starts.Go(func() (err error) {
			if *into, err = lab.Start(t.Context(), options); err == nil {
				t.Cleanup(func() { harness.Must(t, (*into).Close()) })
			}
			return err
		})
	}
	harness.Must(t, starts.Wait())
	starts.Go(func() error { return f.east.AddSharedMinion(t.Context(), bothMinion, f.west) })
	starts.Go(func() error { return f.lower.AddSyndic(t.Context(), syndicID, f.west) })
	harness.Must(t, starts.Wait())
	return f
}
