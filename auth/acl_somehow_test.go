package auth_test

import "testing"

func TestMayCallSomehowLeavesTheArgumentsOpen(t *testing.T) {
	_, p := newFixture(t, aliceWith(`[{"@runner": [{"state.orch": {"args": ["deploy"]}}]}]`)).login("alice")
	if !p.MayCallSomehow("runner", "state.orch") || p.MayCall("runner", "state.orch", nil, nil) {
		t.Error("a rule on the arguments must count as a chance, and no more")
	}
	if p.MayCallSomehow("runner", "manage.up") || p.MayCallSomehow("wheel", "state.orch") {
		t.Error("a function without a rule has a chance")
	}
}
