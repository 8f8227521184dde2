package service

import (
	"testing"

	"saltgate/internal/cluster/wire/wiretest"
	"saltgate/jobs"
)

func TestTheWorkForTheLeaderIsFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/leader.golden", wiretest.Samples{
		"submission": submission{}, "command": command{}, "receipt": receipt{},
		"started call": startedCall{}, "news query": newsQuery{}, "news": callNews{},
		"withdrawal": withdrawal{}, "withdrawn": withdrawn{},
	})
}

// A request is sealed as JSON, and both are hashed into the stored fingerprint of an idempotency key.
func TestWhatIsSealedOrHashedIsFrozen(t *testing.T) {
	wiretest.CheckJSON(t, "testdata/fingerprint.golden", wiretest.Samples{"request": jobs.Request{}, "rerun": Rerun{}})
}
