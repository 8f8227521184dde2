package wire_test

import (
	"testing"

	"saltgate/internal/cluster/wire"
	"saltgate/internal/cluster/wire/wiretest"
)

func TestTheEnvelopesOfACallAreFrozen(t *testing.T) {
	wiretest.CheckPacked(t, "testdata/envelopes.golden", wiretest.Samples{"request": wire.Request{}, "reply": wire.Reply{}})
}
