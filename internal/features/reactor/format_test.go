package reactor

import (
	"testing"

	"saltgate/internal/cluster/wire/wiretest"
)

// The record is also the packed subject of reaction.updated.
func TestTheStoredRecordIsFrozen(t *testing.T) {
	type stored struct {
		Record
		Jobs []struct{} `json:"jobs"` // always empty in a record
	}
	wiretest.CheckJSON(t, "testdata/record.golden", wiretest.Samples{"record": stored{}})
}

func TestTheWorkForTheLeaderIsFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/leader.golden", wiretest.Samples{"reactor.fire": fireRequest{}})
}
