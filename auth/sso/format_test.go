package sso

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire/wiretest"
)

func TestAnAttemptIsFrozen(t *testing.T) {
	wiretest.CheckJSON(t, "testdata/attempt.golden", wiretest.Samples{"attempt": pending{}})
}

// The first release wrote attempt.txt, a state and its cookie, at the time with which synctest starts.
func TestAReleasedAttemptStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/attempt.txt")
	if err != nil {
		t.Fatal(err)
	}
	state, sealed, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.key, err = seal.Read("testdata/test-only.key")
		if err != nil {
			t.Fatal(err)
		}
		kept, ok := f.unseal(sealed, state)
		if !ok || kept.Next != "/ui/jobs" || kept.Callback != "https://gateway.test/sso/callback" || kept.Nonce == "" || kept.Verifier == "" {
			t.Errorf("got %+v, %v", kept, ok)
		}
	})
}
