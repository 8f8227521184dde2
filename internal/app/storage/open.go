package storage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gofrs/flock"

	"saltgate/internal/base/seal"
	"saltgate/internal/store"
)

// startPatience is how long a start looks for damage. [Opened.Maintain] checks a larger file.
const startPatience = 2 * time.Second

// Opened is a folder that a gateway is serving.
type Opened struct {
	DB  *store.DB
	Key *seal.Key

	folder Folder
	found  Database
	lock   *flock.Flock
	log    *slog.Logger
}

// Open locks the folder, checks it, and opens the database and its key. It makes them at the first start.
func (f Folder) Open(ctx context.Context, log *slog.Logger) (*Opened, error) {
	// The lock file is itself a sign that the folder has been used, so it must not be made for a start that is refused.
	if size(f.DatabasePath()) == 0 && !exists(f.lockPath()) {
		if _, err := f.check(ctx); err != nil {
			return nil, err
		}
	}
	isFirstStart := !exists(f.DatabasePath()) && !exists(f.lockPath())
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	o := &Opened{folder: f, lock: lock, log: log}
	if isFirstStart {
		err = o.create(ctx)
	} else {
		err = o.open(ctx)
	}
	if err != nil {
		if o.DB != nil {
			err = errors.Join(err, o.DB.Close())
		}
		return nil, errors.Join(err, lock.Close())
	}
	return o, nil
}

func (f Folder) check(ctx context.Context) (Database, error) {
	found, err := f.CheckDatabase(ctx, startPatience)
	if err != nil {
		return found, err
	}
	_, err = f.CheckKey(found.Key)
	return found, err
}

func (o *Opened) create(ctx context.Context) error {
	if exists(o.folder.keyPath) {
		o.log.Warn("there is a key but no database, so the history starts empty; if this gateway had one, stop it and run `saltgate restore`",
			"key", o.folder.keyPath, "database", o.folder.DatabasePath())
	}
	return o.openFiles(ctx)
}

func (o *Opened) open(ctx context.Context) (err error) {
	o.folder.releaseReserve() // first, since SQLite needs a little room even to read
	o.found, err = o.folder.check(ctx)
	if err != nil {
		return err
	}
	if err := o.openFiles(ctx); err != nil {
		return err
	}
	o.rewriteAtStart(ctx)
	return nil
}

// openFiles makes the key after the database, so that a crash between the two looks like no loss.
func (o *Opened) openFiles(ctx context.Context) (err error) {
	var restored string
	o.DB, restored, err = o.folder.openDatabase(ctx, o.found)
	if err != nil {
		return err
	}
	if restored != "" {
		o.log.Warn("the database comes from a backup or an older copy", "effects", restored)
	}
	o.Key, err = seal.Open(o.folder.keyPath)
	if err != nil {
		return fmt.Errorf("open the gateway's key: %w", err)
	}
	// A full disk must not keep the gateway from serving. The next start tries again.
	if err := errors.Join(o.DB.SetKey(ctx, o.Key), o.folder.raiseGeneration(ctx, o.DB, o.found.Generation)); err != nil {
		o.log.Error("cannot record this start in the data folder", "error", err)
	}
	return nil
}

// openDatabase returns what it ended if the database went back in time.
func (f Folder) openDatabase(ctx context.Context, found Database) (db *store.DB, restored string, err error) {
	db, err = store.Open(ctx, f.DatabasePath())
	if err != nil {
		return nil, "", err
	}
	if !found.WentBack || db.Restored() != "" {
		return db, db.Restored(), nil
	}
	restored, err = db.MarkRestored(ctx)
	if err != nil {
		return nil, "", errors.Join(fmt.Errorf("mark the database as restored: %w", err), db.Close())
	}
	return db, restored, nil
}

// Close closes the database, and unlocks the folder.
func (o *Opened) Close() error {
	// This tells a copy that was made while the gateway ran from the file that it left.
	if err := o.folder.raiseGeneration(context.Background(), o.DB, o.found.Generation); err != nil {
		o.log.Warn("cannot record this stop in the data folder", "error", err)
	}
	return errors.Join(o.DB.Close(), o.lock.Close())
}
