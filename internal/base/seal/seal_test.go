package seal_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"saltgate/internal/base/seal"
)

func open(t testing.TB, path string) *seal.Key {
	t.Helper()
	key, err := seal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestRacingOpensShareOnePrivateKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	keys, errs := make([]*seal.Key, 8), make([]error, 8)
	var wg sync.WaitGroup
	for i := range keys {
		wg.Go(func() { keys[i], errs[i] = seal.Open(path) })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		if plain, err := open(t, path).Unseal(key.Seal([]byte("text"), "label"), "label"); err != nil || string(plain) != "text" {
			t.Errorf("Unseal = %q, %v", plain, err)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key file is %v, %v", info, err)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("drafts were left: %v", files)
	}
}

func TestADamagedKeyIsNamedAndLeftAlone(t *testing.T) {
	for _, content := range []string{"", "abcd", strings.Repeat("z", 64), strings.Repeat("a", 66)} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := seal.Open(path); !errors.Is(err, seal.ErrDamagedKey) || !strings.Contains(err.Error(), path) {
			t.Errorf("Open(%q) = %v", content, err)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%q was replaced", content)
		}
	}
}

func TestOnlyTheSameKeyLabelAndBytesUnseal(t *testing.T) {
	key, other := open(t, filepath.Join(t.TempDir(), "key")), open(t, filepath.Join(t.TempDir(), "key"))
	plain := []byte("a secret")
	sealed := key.Seal(plain, "row 1")
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, key.Seal(plain, "row 1")) {
		t.Error("a sealed value gives its content away")
	}
	refuses := func(what string, key *seal.Key, sealed []byte, label string) {
		if _, err := key.Unseal(sealed, label); !errors.Is(err, seal.ErrUnseal) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	refuses("another key", other, sealed, "row 1")
	refuses("another label", key, sealed, "row 2")
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		refuses("a changed bit", key, changed, "row 1")
		refuses("a short value", key, sealed[:i], "row 1")
	}
}

// The expected sum is from Python's hmac. If it changes, an upgrade logs everyone out.
func TestDeriveIsStableAndTheKeyIsNeverPrinted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte(strings.Repeat("ab", 32)+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	key := open(t, path)
	if got := hex.EncodeToString(key.Derive("a")); got != "5245d947f2d453ff0bca23f16f12bbf59a96ce2c1d23229690d5a6b53fdeeeff" {
		t.Errorf("Derive = %s", got)
	}
	if bytes.Equal(key.Derive("a"), key.Derive("b")) {
		t.Error("two purposes share a secret")
	}
	if printed := fmt.Sprintf("%v %#v", key, *key); strings.Contains(printed, "171 171") || strings.Contains(printed, "0xab, 0xab") {
		t.Errorf("the key shows in %s", printed)
	}
}

// The golden file holds "a secret" as the first release sealed it: with a key, then with its sub-key "east".
func TestWhatTheFirstReleaseSealedStillOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.Repeat("ab", 32)), 0o600); err != nil {
		t.Fatal(err)
	}
	golden, err := os.ReadFile("testdata/sealed.golden")
	if err != nil {
		t.Fatal(err)
	}
	key, lines := open(t, path), strings.Fields(string(golden))
	for i, key := range []*seal.Key{key, key.Sub("east")} {
		sealed, _ := hex.DecodeString(lines[i])
		if plain, err := key.Unseal(sealed, "row 1"); err != nil || string(plain) != "a secret" {
			t.Errorf("line %d opens as %q, %v", i+1, plain, err)
		}
	}
}
