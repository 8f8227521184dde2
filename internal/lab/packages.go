package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"saltgate/internal/lab/process"
)

// Package installs a pure-Python package from PyPI, without its dependencies, into a folder
// of its own beside Salt's environment. The folder's bin holds its scripts.
func (l *Lab) Package(ctx context.Context, name, version string) (dir string, err error) {
	dir = filepath.Join(filepath.Dir(l.venv), name+"-"+version)
	if err := l.installPackage(ctx, name+"=="+version, dir); err != nil {
		return "", fmt.Errorf("install %s %s: %w", name, version, err)
	}
	return dir, nil
}

// AddPackage lets the processes that the lab starts from now on import a [Lab.Package].
func (l *Lab) AddPackage(ctx context.Context, name, version string) error {
	dir, err := l.Package(ctx, name, version)
	if err != nil {
		return err
	}
	packages, _ := filepath.Glob(filepath.Join(dir, "*", "__init__.py"))
	for _, file := range packages {
		folder := filepath.Dir(file)
		err = errors.Join(err, os.Symlink(folder, filepath.Join(l.dir, "python", filepath.Base(folder))))
	}
	return err
}

func (l *Lab) installPackage(ctx context.Context, requirement, dir string) error {
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "pip")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	target := filepath.Join(scratch, "target")
	output, err := runInstaller(ctx, scratch, []string{
		filepath.Join(l.venv, "bin", "python"), "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check",
		"--no-deps", "--target", target, requirement,
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, process.LastLines(string(output), 15))
	}
	return os.Rename(target, dir)
}

// Python prepares the lab's Python. The caller starts it and waits for it.
func (l *Lab) Python(ctx context.Context, args ...string) *exec.Cmd {
	return l.command(ctx, l.mark(0), "python", args...)
}
