// Package deploy checks what is under deploy/, with the programs that it is written for.
// `make test-deploy` runs it.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const repository = "../.."

func deployed(name string) string {
	path, _ := filepath.Abs(filepath.Join(repository, "deploy", name))
	return path
}

// need skips the test if a program is missing, or fails it if CI=true.
func need(t *testing.T, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs other programs")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

// try runs a program, and returns all that it printed.
func try(t *testing.T, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// run is [try] for a program that must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := try(t, program, args...)
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return output
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.6000s", part, text)
		}
	}
}

func load(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
