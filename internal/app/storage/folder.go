// Package storage looks after the database and the key as a pair. It refuses to serve a pair that is
// damaged or does not belong together, and holds the commands that put one right.
//
// The start and the doctor share the checks in check.go, so they always agree.
package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"saltgate/internal/config"
	"saltgate/internal/store"
)

// Folder is the data folder of a gateway that stands alone.
type Folder struct {
	dir     string
	keyPath string // may be outside dir
}

// FolderOf touches no file.
func FolderOf(cfg config.Config) Folder { return Folder{dir: cfg.Data, keyPath: cfg.KeyPath()} }

// DatabasePath is where the SQLite file is, or will be.
func (f Folder) DatabasePath() string { return filepath.Join(f.dir, store.FileName) }

func (f Folder) lockPath() string { return filepath.Join(f.dir, store.LockName) }

// lock makes the folder ours alone. The kernel lifts the lock when the process dies.
func (f Folder) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder (choose another with --data): %w", err)
	}
	lock := flock.New(f.lockPath())
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder (choose another with --data): %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another Saltgate is using the data folder %s: stop it, or choose another with --data", f.dir)
	}
	if err := errors.Join(makePrivate(f.dir), f.giveToOwner(f.lockPath())); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// giveToOwner is for a command that root runs. The service could not use a file that stayed root's.
func (f Folder) giveToOwner(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(f.dir)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 {
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

// exists is also true for a file that we may not look at, so that opening it says why.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// size is 0 for a file that is not there.
func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// makePrivate closes a folder that was made for us with a wide mode. One that also holds
// other files, such as /tmp or a home, is not ours to close; our files are private anyway.
func makePrivate(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("read the data folder: %w", err)
	}
	for _, entry := range entries {
		if ours, _ := filepath.Match("saltgate.*", entry.Name()); !ours {
			return nil
		}
	}
	// A mounted volume may belong to another user, and only let us write.
	if err := os.Chmod(dir, 0o700); err != nil && !errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("make the data folder private: %w", err)
	}
	return nil
}
