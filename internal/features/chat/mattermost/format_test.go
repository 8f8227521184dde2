package mattermost

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire/wiretest"
	"saltgate/internal/features/chat"
)

func TestAButtonIsFrozen(t *testing.T) {
	wiretest.CheckJSON(t, "testdata/button.golden", wiretest.Samples{"button": ticket{}})
}

// The first release wrote button.sealed, at the time with which synctest starts.
func TestAReleasedButtonStillWorks(t *testing.T) {
	sealed, err := os.ReadFile("testdata/button.sealed")
	if err != nil {
		t.Fatal(err)
	}
	server := newServer(t)
	server.key, err = seal.Read("testdata/test-only.key")
	if err != nil {
		t.Fatal(err)
	}
	const format = `{"user_id": "u", "channel_id": "c", "trigger_id": "t", "context": {"ticket": %q}}`
	synctest.Test(t, func(t *testing.T) {
		r, err := server.ReadPress(t.Context(), fmt.Appendf(nil, format, strings.TrimSpace(string(sealed))))
		if err != nil || r.Text != "cancel j_1" || r.Place != (chat.Place{Channel: "c", Thread: "t", User: "u", Command: "/salt"}) {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}
