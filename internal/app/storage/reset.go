package storage

import (
	"context"
	"errors"
	"fmt"
	"os"

	"saltgate/internal/base/seal"
	"saltgate/internal/store"
)

// ResetHistory puts an empty database in place. It returns the folder that now holds the replaced files, or "".
func (f Folder) ResetHistory(ctx context.Context) (keptIn string, err error) {
	lock, err := f.lock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	keptIn, err = f.moveDatabaseAside()
	if err != nil {
		return keptIn, err
	}
	f.releaseReserve()
	db, err := store.Open(ctx, f.DatabasePath())
	if err != nil {
		return keptIn, err
	}
	err = errors.Join(f.raiseGeneration(ctx, db, 0), db.Close())
	return keptIn, errors.Join(err, f.giveToOwner(f.DatabasePath()))
}

// ResetKey goes on without the database's key: with the key file that is there, or else with a new one.
func (f Folder) ResetKey(ctx context.Context) (report string, err error) {
	err = f.withDatabase(ctx, func(db *store.DB, found Database, _ string) error {
		isNew := !holdsKey(f.keyPath)
		report, err = replaceKey(ctx, db, found.Key, f.keyPath)
		if err != nil || !isNew {
			return err
		}
		return f.giveToOwner(f.keyPath)
	})
	return report, err
}

// ResetClusterKey is [Folder.ResetKey] for the PostgreSQL database at url.
func ResetClusterKey(ctx context.Context, url, keyPath string) (report string, err error) {
	db, state, err := openIdleCluster(ctx, url)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return replaceKey(ctx, db, state.Key, keyPath)
}

func holdsKey(path string) bool {
	_, err := seal.Read(path)
	return err == nil
}

func replaceKey(ctx context.Context, db *store.DB, evidence store.KeyEvidence, path string) (report string, err error) {
	key, err := seal.Read(path)
	switch {
	case err == nil && evidence.Fits(key):
		return "", fmt.Errorf("%s is the database's key, so nothing was changed", path)
	case errors.Is(err, seal.ErrDamagedKey): // A person may yet mend it.
		if err := os.Rename(path, path+".damaged-"+timestamp()); err != nil {
			return "", err
		}
	}
	key, err = seal.Open(path)
	if err != nil {
		return "", err
	}
	return db.ReplaceKey(ctx, key)
}
