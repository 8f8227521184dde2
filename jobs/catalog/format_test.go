package catalog

import (
	"testing"

	"saltgate/internal/cluster/wire/wiretest"
)

func TestTheQuestionForTheLeaderIsFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/leader.golden", wiretest.Samples{"question": question{}})
}
