package harness

import (
	"path/filepath"
	"strings"
	"testing"
)

// EauthModule writes the eauth module and a key into dir, as the manual says. It returns the
// settings with which a master trusts a gateway whose key_file is saltgate.key there.
func (b Build) EauthModule(t testing.TB, dir string) map[string]any {
	t.Helper()
	b.Output(t, "companion", "write", "--eauth", dir)
	setting, publicKey, _ := strings.Cut(strings.TrimSpace(b.Output(t, "companion", "key", "--data", dir)), ": ")
	return map[string]any{"auth_dirs": []string{filepath.Join(dir, "_auth")}, setting: publicKey}
}

// EauthModule is [Build.EauthModule] for the working tree.
func EauthModule(t testing.TB, dir string) map[string]any {
	t.Helper()
	return Current(t).EauthModule(t, dir)
}
