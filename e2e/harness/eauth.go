package harness

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Output runs a command of saltgate that must succeed, and returns what it printed.
func Output(t testing.TB, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), Binary(t), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("saltgate %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// EauthModule writes the eauth module and a key into dir, as the manual says. It returns the
// settings with which a master trusts a gateway whose key_file is saltgate.key there.
func EauthModule(t testing.TB, dir string) map[string]any {
	t.Helper()
	Output(t, "companion", "write", "--eauth", dir)
	setting, publicKey, _ := strings.Cut(strings.TrimSpace(Output(t, "companion", "key", "--data", dir)), ": ")
	return map[string]any{"auth_dirs": []string{filepath.Join(dir, "_auth")}, setting: publicKey}
}
