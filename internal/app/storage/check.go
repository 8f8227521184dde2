package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/store"
)

// A Problem keeps a gateway from starting, until a person has chosen how to go on.
type Problem struct {
	Finding string
	Advice  string // whole sentences
}

func (p *Problem) Error() string { return p.Finding + ". " + p.Advice }

const (
	adviceForDatabase = "Put a backup in its place with `saltgate restore FILE`, or go on with an empty history after " +
		"`saltgate reset history`. Both keep the files that are there."
	adviceForMoved = "Serve that database, with cluster.postgres. To go back to this file, " +
		"stop the cluster's gateways and run `saltgate restore --in-place`."
	adviceForKey       = "Put the database's own key there, from your copy of it, or name that file with key_file."
	adviceForBackupKey = "If it is the right backup, move that key aside, put the backup's own there, and restore again. " +
		"If its key is lost, restore with no key there, and then run `saltgate reset key`."
	// adviceForClusterKey also covers a cluster that has no key yet.
	adviceForClusterKey = "Copy the key file from another gateway, or from the gateway whose history was imported. " +
		"For a new cluster, run `saltgate cluster init`."
	adviceForLostKey = " If the key is lost, `saltgate reset key` goes on without it: that ends every session and API key, " +
		"and stored jobs can no longer be rerun."
)

// Database is what [Folder.CheckDatabase] finds. It is zero if the database has yet to be made.
type Database struct {
	store.FileState
	// WentBack is true for a backup, and for any copy but the one that the folder's last start or stop left.
	WentBack bool
	// PartlyChecked is true if the time ran out before every page was read.
	PartlyChecked bool
}

// CheckDatabase changes nothing. It looks for damage for as long as patience allows, since a large
// file takes minutes. What a person must put right is a [*Problem].
func (f Folder) CheckDatabase(ctx context.Context, patience time.Duration) (Database, error) {
	path := f.DatabasePath()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// A key alone proves nothing, since it may be made before the first start.
		wasServed := f.generation() > 0 || exists(path+"-wal") || exists(f.lockPath()) && exists(f.keyPath)
		if wasServed {
			return Database{}, &Problem{fmt.Sprintf("the database %s is missing, though a gateway has used this folder", path), adviceForDatabase}
		}
		return Database{}, nil
	case err != nil:
		return Database{}, err
	case info.Size() == 0:
		if f.generation() > 0 || exists(path+"-wal") || exists(f.keyPath) {
			return Database{}, &Problem{fmt.Sprintf("the database %s is empty: it has been cut to 0 bytes", path), adviceForDatabase}
		}
		return Database{}, nil
	}

	found, err := f.inspect(ctx, patience)
	switch {
	case errors.Is(err, store.ErrDamaged):
		return Database{}, &Problem{fmt.Sprintf("the database %s cannot be served: %v", path, err), adviceForDatabase}
	case err != nil:
		return Database{}, fmt.Errorf("open the database %s: %w", path, err)
	case found.MovedTo != "" && !found.IsBackup:
		return Database{}, &Problem{fmt.Sprintf("the history in %s has moved to %s", path, found.MovedTo), adviceForMoved}
	}
	return found, nil
}

func (f Folder) inspect(ctx context.Context, patience time.Duration) (Database, error) {
	state, err := store.Inspect(ctx, f.DatabasePath())
	if err != nil {
		return Database{}, err
	}
	found := Database{FileState: state, WentBack: state.IsBackup || !f.isOwnGeneration(state.Generation)}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = store.Verify(limited, f.DatabasePath())
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		found.PartlyChecked = true
		return found, nil
	}
	return found, err
}

// CheckKey reads the key of a database. It returns nil if there is none, and one may be made.
func (f Folder) CheckKey(evidence store.KeyEvidence) (*seal.Key, error) {
	key, err := seal.Read(f.keyPath)
	var finding string
	switch {
	case errors.Is(err, fs.ErrNotExist) && !evidence.NeedsKey():
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		finding = fmt.Sprintf("the key %s is missing, and the database %s needs it", f.keyPath, f.DatabasePath())
	case errors.Is(err, seal.ErrDamagedKey) && !evidence.NeedsKey():
		return nil, &Problem{err.Error(), "Put your copy of the key there. Or remove the file, and the next start makes a new key."}
	case errors.Is(err, seal.ErrDamagedKey):
		finding = err.Error()
	case err != nil:
		return nil, err
	case !evidence.Fits(key):
		finding = fmt.Sprintf("%s is not the key of the database %s", f.keyPath, f.DatabasePath())
	default:
		return key, nil
	}
	return nil, &Problem{finding, adviceForKey + adviceForLostKey}
}

// Key returns the folder's key, and makes one only if no database needs another. A gateway may be running.
func (f Folder) Key(ctx context.Context) (*seal.Key, error) {
	var state store.FileState
	var err error
	if size(f.DatabasePath()) > 0 {
		state, err = store.Inspect(ctx, f.DatabasePath())
		if err != nil {
			return nil, fmt.Errorf("open the database %s: %w", f.DatabasePath(), err)
		}
	}
	key, err := f.CheckKey(state.Key)
	if key != nil || err != nil {
		return key, err
	}
	return seal.Open(f.keyPath)
}

// CheckClusterKey reads a cluster's key, and compares it with the evidence, which may be zero. It never
// makes one, since a gateway with a key of its own could read nothing of the others'.
func CheckClusterKey(path string, evidence store.KeyEvidence) (*seal.Key, error) {
	key, err := seal.Read(path)
	var finding string
	switch {
	case errors.Is(err, fs.ErrNotExist):
		finding = "there is no key at " + path
	case errors.Is(err, seal.ErrDamagedKey):
		finding = err.Error()
	case err != nil:
		return nil, err
	case !evidence.Fits(key):
		finding = path + " is not the key of the cluster in this database"
	default:
		return key, nil
	}
	return nil, &Problem{finding, adviceForClusterKey + adviceForLostKey}
}
