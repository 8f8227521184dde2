package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// oldestPython is the minor version of the oldest Python 3 that Salt's own packages ship.
const oldestPython = 10

// newestPython returns the minor version of the newest Python 3 that a release runs on.
// Before 3008, Salt imports standard modules that Python 3.12 and 3.13 removed.
func newestPython(saltVersion string) int {
	if saltVersion < "3008" {
		return 11
	}
	return 14
}

const describePython = `
import sys
try:
    import ensurepip, venv
    has_venv = True
except ImportError:
    has_venv = False
print(sys.version_info[0], sys.version_info[1], has_venv)
`

// findPython returns a Python that can install and run a release of Salt. Its error says
// what was wrong with each one that it found.
func findPython(ctx context.Context, saltVersion string) (string, error) {
	names := []string{"python3.11", "python3.10", "python3", "python3.12", "python3.13", "python3.14"}
	var faults strings.Builder
	chosen := os.Getenv("SALTGATE_LAB_PYTHON")
	if chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil && chosen == "" {
			continue
		}
		if err == nil {
			err = checkPython(ctx, path, newestPython(saltVersion))
		}
		if err == nil {
			return path, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		fmt.Fprintf(&faults, "\n  %s: %v", name, err)
	}
	return "", fmt.Errorf("running Salt %s needs Python 3.%d to 3.%d with its venv module; install one, or name it in SALTGATE_LAB_PYTHON%s",
		saltVersion, oldestPython, newestPython(saltVersion), &faults)
}

func checkPython(ctx context.Context, path string, newest int) error {
	output, err := exec.CommandContext(ctx, path, "-E", "-c", describePython).Output()
	if err != nil {
		return fmt.Errorf("does not run: %w", err)
	}
	var major, minor int
	var hasVenv bool
	if _, err := fmt.Sscan(string(output), &major, &minor, &hasVenv); err != nil {
		return errors.New("is not Python 3")
	}
	if major != 3 || minor < oldestPython || minor > newest {
		return fmt.Errorf("is Python %d.%d", major, minor)
	}
	if !hasVenv {
		return fmt.Errorf("lacks the venv module; on Debian and Ubuntu, install python3-venv (or python3.%d-venv)", minor)
	}
	return nil
}
