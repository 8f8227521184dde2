package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Names in the data folder.
const (
	FileName = "saltgate.db"
	// LockName is the file that a gateway keeps locked while it uses the folder.
	LockName = "saltgate.lock"
)

// Backup copies the database at path, as it is at one moment, into the new file target.
// It needs no lock, holds up no writer and migrates nothing. The copy is one file that
// only its owner can read, and it has its name only once it is checked and on disk.
func Backup(ctx context.Context, path, target string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	target, err = filepath.Abs(target)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(target); err == nil {
		return fmt.Errorf("%s: %w, and a backup replaces nothing", target, fs.ErrExist)
	}
	// Stat, not open: closing any descriptor of the file would drop this process's locks on it.
	if _, err := os.Stat(path); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(target), errors.Unwrap(err))
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }()
	if err := copyDatabase(ctx, path, draft.Name()); err != nil {
		return fmt.Errorf("copy %s: %w", path, err)
	}
	if err := finishCopy(ctx, draft.Name()); err != nil {
		return fmt.Errorf("check the copy of %s: %w", path, err)
	}
	return install(draft, target)
}

func copyDatabase(ctx context.Context, path, target string) error {
	source, _, err := openExisting(ctx, path)
	if err != nil {
		return err
	}
	defer source.Close()
	_, err = source.ExecContext(ctx, "VACUUM INTO ?", target)
	return markStorageError(err)
}

// finishCopy checks the copy. It also marks the staged jobs, as opening it would: the first release
// does not do that itself, and a backup of its format may go back to it.
func finishCopy(ctx context.Context, path string) error {
	db, err := newPool(path, 1, "mode=rw")
	if err != nil {
		return err
	}
	defer db.Close()
	err = db.transact(ctx, func(t *Tx) error {
		_, err := markStagedJobs(t)
		return err
	})
	if err != nil {
		return err
	}
	return db.check(ctx, "integrity_check")
}

// install puts a finished file in place, durably.
func install(draft *os.File, target string) error {
	if err := draft.Sync(); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces a file. But not every file system has links.
	err := os.Link(draft.Name(), target)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(draft.Name(), target)
	}
	if err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(target))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
