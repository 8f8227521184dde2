package gateway

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"saltgate/internal/store"
)

// lockDataFolder makes the data folder ours alone. The kernel lifts the lock when the process dies.
func lockDataFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder (choose another with --data): %w", err)
	}
	lock := flock.New(filepath.Join(dir, store.LockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder (choose another with --data): %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another Saltgate is using the data folder %s: stop it, or choose another with --data", dir)
	}
	if err := makePrivate(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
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
