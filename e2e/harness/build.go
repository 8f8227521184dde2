package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"saltgate/internal/lab"
)

// Released is the commit whose data every later version must open.
const Released = "5ba192d"

const mainPackage = "saltgate/cmd/api"

// Build is a binary of saltgate.
type Build struct {
	Path string
	// Commit is empty for the working tree.
	Commit string
}

// Output runs a command of the build that must succeed, and returns its standard output.
func (b Build) Output(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, exec.CommandContext(t.Context(), b.Path, args...))
}

// Output is [Build.Output] for the working tree.
func Output(t testing.TB, args ...string) string {
	t.Helper()
	return Current(t).Output(t, args...)
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%.4000s%s", cmd.Args, err, stdout, &stderr)
	}
	return string(stdout)
}

// Current builds the working tree, once, with the race detector if the test has it.
func Current(t testing.TB) Build {
	t.Helper()
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build{Path: Compile(t, mainPackage, "-race")}
	}
	return Build{Path: Compile(t, mainPackage)}
}

// Binary is the path of [Current].
func Binary(t testing.TB) string {
	t.Helper()
	return Current(t).Path
}

// compiled holds the programs of [Compile], each in a folder of its own, by their arguments.
var compiled = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// Compile builds a command of the working tree, once for all tests, and returns its path.
func Compile(t testing.TB, command string, flags ...string) string {
	t.Helper()
	compiled.Lock()
	defer compiled.Unlock()
	key := fmt.Sprint(command, flags)
	if program, ok := compiled.paths[key]; ok {
		return program
	}
	dir, err := os.MkdirTemp("", "saltgate-binary")
	Must(t, err)
	program := filepath.Join(dir, path.Base(command))
	if command == mainPackage {
		program = filepath.Join(dir, "saltgate")
	}
	args := slices.Concat([]string{"build", "-o", program}, flags, []string{command})
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		_ = os.RemoveAll(dir)
		t.Fatalf("build %s: %v\n%s", command, err, out)
	}
	compiled.paths[key] = program
	return program
}

// RemoveBinaries removes what [Compile] made. It is for a TestMain that does not call [Main].
func RemoveBinaries() {
	compiled.Lock()
	defer compiled.Unlock()
	for _, program := range compiled.paths {
		_ = os.RemoveAll(filepath.Dir(program))
	}
}

// FindCommit returns the full hash of a commit, or an error that says why this checkout lacks it.
func FindCommit(name string) (string, error) {
	hash, err := exec.Command("git", "rev-parse", "--verify", "--end-of-options", name+"^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("git finds no commit %q here, as happens in a tarball or a shallow clone: %w", name, err)
	}
	return strings.TrimSpace(string(hash)), nil
}

// BuildOf builds a commit from the git history, or skips the test if the checkout lacks it. The
// binary stays in the lab's cache folder, under the commit's hash and the version of Go.
func BuildOf(t testing.TB, commit string) Build {
	t.Helper()
	hash, err := FindCommit(commit)
	if err != nil {
		t.Skip(err)
	}
	cache, err := lab.CacheDir()
	Must(t, err)
	dir := filepath.Join(cache, "saltgate-"+hash+"-"+strings.Fields(runtime.Version())[0])
	build := Build{Path: filepath.Join(dir, "saltgate"), Commit: commit}

	lock := flock.New(dir + ".lock")
	_, err = lock.TryLockContext(t.Context(), 200*time.Millisecond)
	Must(t, err)
	defer lock.Close()
	if _, err := os.Stat(build.Path); err == nil {
		return build
	}
	Must(t, os.MkdirAll(dir, 0o755))
	draft := build.Path + ".new" // a build that is cut short must not pass for a whole one
	compile := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-o", draft, mainPackage)
	compile.Dir = exportCommit(t, hash)
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	output(t, compile)
	Must(t, os.Rename(draft, build.Path))
	return build
}

// exportCommit writes a commit's files into a folder that ends with the test.
func exportCommit(t testing.TB, hash string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	root := strings.TrimSpace(output(t, exec.Command("git", "rev-parse", "--show-toplevel")))
	output(t, exec.Command("git", "-C", root, "archive", "--output", archive, hash))
	output(t, exec.Command("tar", "-x", "-f", archive, "-C", dir))
	return dir
}
