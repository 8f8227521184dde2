package auth_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/auth"
	"saltgate/internal/salt"
)

func TestManualsMasterConfigGivesAKeyItsOwnersRights(t *testing.T) {
	manual, err := os.ReadFile("../docs/identity.md")
	if err != nil {
		t.Fatal(err)
	}
	f, dir := newKeyFixture(t, `{}`), t.TempDir()
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.NewReplacer("ed25519-3d4017c3...", auth.PublicKey(f.options.Key), "deploy:", "alice:").Replace(example)
	if err := os.WriteFile(filepath.Join(dir, "master"), []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := salt.LoadConfig(dir)
	if err != nil {
		t.Fatal(err)
	}
	f.master.config.Store(config)
	if _, key := f.key(nil); !key.MayRun("web1", "state.apply", nil, nil) || key.MayRunSomewhere("cmd.run") {
		t.Errorf("the key has %v", key.Permissions())
	}
}
