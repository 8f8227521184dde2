package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"saltgate/internal/base/seal"
	"saltgate/internal/store"
)

// Restoration is what [Folder.Restore] did.
type Restoration struct {
	// KeptIn is the folder that now holds the replaced files, or "" if there were none.
	KeptIn string
	// KeyProblem is set if the gateway will not start, since the key is missing or cannot be read.
	KeyProblem error
}

// Restore puts a checked copy of a backup in the database's place. The copy keeps its format, so
// that the version which made it can serve it, and the next start finds that it is a backup.
func (f Folder) Restore(ctx context.Context, backup string) (Restoration, error) {
	// This comes before the lock, whose file is a sign that the folder has been used.
	if err := f.checkBackup(ctx, backup); err != nil {
		return Restoration{}, fmt.Errorf("nothing was changed: %w", err)
	}
	lock, err := f.lock()
	if err != nil {
		return Restoration{}, err
	}
	defer lock.Close()
	drafts, err := os.MkdirTemp(f.dir, "saltgate.restoring-")
	if err != nil {
		return Restoration{}, err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := filepath.Join(drafts, store.FileName)
	if err := store.Backup(ctx, backup, draft); err != nil {
		return Restoration{}, fmt.Errorf("nothing was changed: %w", err)
	}
	state, err := store.Inspect(ctx, draft)
	if err := errors.Join(err, f.giveToOwner(draft)); err != nil {
		return Restoration{}, fmt.Errorf("nothing was changed: %w", err)
	}

	var done Restoration
	_, done.KeyProblem = f.CheckKey(state.Key)
	done.KeptIn, err = f.moveDatabaseAside()
	if err != nil {
		return done, err
	}
	return done, errors.Join(os.Rename(draft, f.DatabasePath()), syncFolder(f.dir))
}

// checkBackup says what is wrong with the file that a person gave.
func (f Folder) checkBackup(ctx context.Context, backup string) error {
	info, err := os.Stat(backup)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name the backup's file in it", backup)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a pipe or a device; save the backup as a file first", backup)
	case info.Size() == 0:
		return fmt.Errorf("%s is empty", backup)
	}
	if err := unix.Access(backup, unix.R_OK); err != nil {
		return fmt.Errorf("cannot read %s: %w", backup, err)
	}
	state, err := store.Inspect(ctx, backup)
	switch {
	case errors.Is(err, store.ErrForeign):
		return fmt.Errorf("%s is another program's SQLite database; name a file that `saltgate backup` made", backup)
	case err != nil:
		return fmt.Errorf("read %s: %w", backup, err)
	}
	if key, err := seal.Read(f.keyPath); err == nil && !state.Key.Fits(key) {
		finding := fmt.Sprintf("%s was made with another key than %s, so it may be another gateway's", backup, f.keyPath)
		return &Problem{finding, adviceForBackupKey}
	}
	return nil
}

// moveDatabaseAside returns the new folder that holds the database's files, or "" if there were none.
func (f Folder) moveDatabaseAside() (keptIn string, err error) {
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		path := f.DatabasePath() + suffix
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if keptIn == "" {
			keptIn, err = os.MkdirTemp(f.dir, "saltgate.replaced-"+timestamp()+"-")
			if err != nil {
				return "", err
			}
		}
		if err := os.Rename(path, filepath.Join(keptIn, filepath.Base(path))); err != nil {
			return keptIn, err
		}
	}
	if keptIn == "" {
		return "", nil
	}
	return keptIn, errors.Join(f.giveToOwner(keptIn), syncFolder(keptIn))
}

func timestamp() string { return time.Now().UTC().Format("20060102T150405Z") }

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// RestoreInPlace is [store.DB.MarkRestored] for a database that came back some other way, such as with a snapshot.
func (f Folder) RestoreInPlace(ctx context.Context) (report string, err error) {
	err = f.withDatabase(ctx, func(db *store.DB, _ Database, restored string) (err error) {
		report = restored
		if report == "" {
			report, err = db.MarkRestored(ctx)
		}
		return err
	})
	return report, err
}

// withDatabase locks the folder and opens the database that is there, with no need for its key.
func (f Folder) withDatabase(ctx context.Context, work func(db *store.DB, found Database, restored string) error) error {
	if size(f.DatabasePath()) == 0 {
		return fmt.Errorf("there is no database at %s: give the same --config or --data as for serve", f.DatabasePath())
	}
	lock, err := f.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	found, err := f.inspect(ctx, startPatience)
	if err != nil {
		return fmt.Errorf("open the database %s: %w", f.DatabasePath(), err)
	}
	db, restored, err := f.openDatabase(ctx, found)
	if err != nil {
		return err
	}
	err = errors.Join(work(db, found, restored), f.raiseGeneration(ctx, db, found.Generation))
	return errors.Join(err, db.Close())
}

// RestoreClusterInPlace is [Folder.RestoreInPlace] for the PostgreSQL database at url.
func RestoreClusterInPlace(ctx context.Context, url string) (report string, err error) {
	db, _, err := openIdleCluster(ctx, url)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return db.MarkRestored(ctx)
}

// openIdleCluster refuses a database that is being served, since a gateway would go on from its memory.
func openIdleCluster(ctx context.Context, url string) (*store.DB, store.PostgresState, error) {
	state, err := store.InspectPostgres(ctx, url)
	switch {
	case err != nil:
		return nil, state, err
	case state.Format == 0:
		return nil, state, fmt.Errorf("%s is empty", state.Where)
	case state.InUse:
		return nil, state, fmt.Errorf("a gateway is using %s: stop all gateways first", state.Where)
	}
	db, err := store.OpenPostgres(ctx, url)
	return db, state, err
}

// Import moves the history into the PostgreSQL database at url.
func (f Folder) Import(ctx context.Context, url string) ([]store.TableCount, error) {
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	found, err := f.CheckDatabase(ctx, startPatience)
	if err != nil {
		return nil, err
	}
	if found.WentBack { // What it holds must not come to life in the cluster either.
		db, _, err := f.openDatabase(ctx, found)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(f.raiseGeneration(ctx, db, found.Generation), db.Close()); err != nil {
			return nil, err
		}
	}
	return store.Import(ctx, f.DatabasePath(), url)
}
