package reactor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const testKey = "0123456789abcdef0123456789abcdef"

func signedEvent(key, body string, received time.Time) salt.Event {
	signer := hmac.New(sha256.New, []byte(key))
	signer.Write([]byte(body))
	return salt.Event{Data: value.MapOf("body", body, "mac", hex.EncodeToString(signer.Sum(nil))), Received: received}
}

func testVerifier(key string, since time.Time) *verifier {
	return &verifier{since: since, nonces: map[string]time.Time{}, readKey: func() ([]byte, error) { return []byte(key), nil }}
}

func TestOnlyAFreshSignedTraceIsTaken(t *testing.T) {
	start := time.Unix(1000, 0)
	body := func(nonce string, at int) string {
		return fmt.Sprintf(`{"kind":"matched","trace":"t","nonce":%q,"at":%d}`, nonce, at)
	}
	fromMinion := signedEvent(testKey, body("c", 1001), start)
	fromMinion.Data = fromMinion.Data.With("cmd", "_minion_event")
	v := testVerifier(testKey, start)
	for _, test := range []struct {
		name  string
		event salt.Event
		taken bool
	}{
		{"a signed one is taken", signedEvent(testKey, body("a", 1001), start), true},
		{"the same again is not", signedEvent(testKey, body("a", 1001), start), false},
		{"another key is refused", signedEvent(testKey+"x", body("b", 1001), start), false},
		{"a minion's is refused", fromMinion, false},
		{"one from before our start is refused", signedEvent(testKey, body("d", 999), start), false},
		{"an old one is refused", signedEvent(testKey, body("e", 1001), start.Add(time.Hour)), false},
	} {
		if _, err := v.open(test.event); (err == nil) != test.taken {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
	if _, err := testVerifier("", start).open(signedEvent("", body("f", 1001), start)); err == nil {
		t.Error("an empty key file lets anyone sign")
	}
}

func TestATextThatDoesNotFitItsDigestIsWithheld(t *testing.T) {
	sum := sha256.Sum256([]byte("true"))
	f := &fault{Digest: hex.EncodeToString(sum[:])}
	if got := (&trace{texts: []string{"forged", "true"}}).text(f); got != "true" {
		t.Errorf("got %q", got)
	}
	if got := (&trace{texts: []string{"forged"}}).text(f); strings.Contains(got, "forged") {
		t.Errorf("got %q", got)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(`{"kind":"queued","trace":"t","at":1001,"step":{"number":0}}`)
	f.Fuzz(func(t *testing.T, body string) {
		start := time.Unix(1000, 0)
		got, err := testVerifier(testKey, start).open(signedEvent(testKey, body, start))
		if err == nil && got.Kind != kindMatched && (got.Step.Number < 0 || got.Step.Number >= maxCalls) {
			t.Errorf("step %d was taken", got.Step.Number)
		}
	})
}

func TestReadSlots(t *testing.T) {
	for source, want := range map[string]string{
		"a:\n  local.test.ping:\n    - tgt: x\n":                           "[{0 local test.ping false false}]",
		"a:\n  cmd.cmd.run:\n    - tgt: x\nb: runner.manage.up":            "[{0 local cmd.run false false} {0 runner manage.up false false}]",
		"# local.test.ping:\na:\n  pkg.installed: []\n":                    "[]",
		"{% for x in y %}\n{{ x }}:\n  wheel.key.accept: []\n{% endfor %}": "[{0 wheel key.accept true false}]",
		"a:\n  runner.{{ data.fun }}: []\n":                                "[{0   true false}]",
	} {
		if got := fmt.Sprint(readSlots(source)); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func FuzzReadSlots(f *testing.F) {
	f.Add("a:\n  local.test.ping:\n")
	f.Fuzz(func(t *testing.T, source string) {
		for _, s := range readSlots(source) {
			if !strings.Contains(source, s.function) || (s.client == "") != (s.function == "") {
				t.Errorf("got %+v", s)
			}
		}
	})
}
