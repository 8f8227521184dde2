package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"saltgate/internal/base/retry"
	"saltgate/internal/store"
)

const (
	maintainInterval = 5 * time.Second
	// afterFailure is the pause after a failure, which is logged.
	afterFailure = 5 * time.Minute
	// longestLog is the size at which the write-ahead log is emptied. It is usually 4 MiB.
	longestLog = 32 << 20
	// largestLiveRewrite bounds the seconds for which writes wait. A larger file is rewritten at a start.
	largestLiveRewrite = 128 << 20
	// reserveSize is room for the write-ahead log and for moving that into the database.
	reserveSize = 16 << 20
)

// Maintain gives back to the disk what pruning frees, until ctx ends. It also finishes the start's search for damage.
func (o *Opened) Maintain(ctx context.Context) {
	var checking sync.WaitGroup
	defer checking.Wait()
	if o.found.PartlyChecked {
		checking.Go(func() { o.verify(ctx) })
	}
	for ctx.Err() == nil {
		retry.Sleep(ctx, maintainInterval)
		if err := o.FreeSpace(ctx); err != nil && ctx.Err() == nil {
			o.log.Warn("cannot give the database's free space back to the disk", "error", err)
			retry.Sleep(ctx, afterFailure)
		}
	}
}

func (o *Opened) verify(ctx context.Context) {
	if err := store.Verify(ctx, o.folder.DatabasePath()); err != nil && ctx.Err() == nil {
		o.log.Error("the database has failed its check", "database", o.folder.DatabasePath(), "error", err, "advice", adviceForDatabase)
	}
}

// FreeSpace is one round of [Opened.Maintain].
func (o *Opened) FreeSpace(ctx context.Context) error {
	space, err := o.DB.Space(ctx)
	switch {
	case err != nil:
		return err
	case size(o.folder.DatabasePath()+"-wal") > longestLog:
		err = o.DB.Checkpoint(ctx)
	case space.Used > reserveSize:
		err = o.folder.keepReserve()
	}
	switch {
	case err != nil || !space.Wasteful():
		return err
	case space.Shrinkable:
		return o.DB.Shrink(ctx)
	case space.Used > largestLiveRewrite:
		return fmt.Errorf("the file must be rewritten once to free %d MiB, which the next start does", space.Free>>20)
	}
	return o.rewrite(ctx, space)
}

func (o *Opened) rewriteAtStart(ctx context.Context) {
	space, err := o.DB.Space(ctx)
	if err == nil && space.Wasteful() && !space.Shrinkable {
		err = o.rewrite(ctx, space)
	}
	if err != nil {
		o.log.Warn("cannot give the database's free space back to the disk", "error", err)
	}
}

func (o *Opened) rewrite(ctx context.Context, space store.Space) error {
	room, err := o.folder.room()
	if err != nil {
		return err
	}
	if needed := 2 * space.Used; room < needed {
		return fmt.Errorf("the file must be rewritten once to free %d MiB, and that needs %d MiB of room on its disk",
			space.Free>>20, needed>>20+1)
	}
	o.log.Info("rewriting the database once, so that it can shrink", "used_bytes", space.Used, "free_bytes", space.Free)
	return o.DB.Rewrite(ctx)
}

func (f Folder) room() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(f.dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // The types differ between systems.
}

// Deleting rows takes room too, so on a disk that history has filled, a lower retention could free
// nothing. The reserve is a file that holds that room until the next start.
func (f Folder) reservePath() string { return filepath.Join(f.dir, "saltgate.reserve") }

func (f Folder) releaseReserve() { _ = os.Remove(f.reservePath()) } // there may be none

// keepReserve waits until the disk has room to spare.
func (f Folder) keepReserve() error {
	if exists(f.reservePath()) {
		return nil
	}
	room, err := f.room()
	if err != nil || room < 2*reserveSize {
		return err
	}
	if err := os.WriteFile(f.reservePath(), make([]byte, reserveSize), 0o600); err != nil {
		return errors.Join(err, os.Remove(f.reservePath()))
	}
	return nil
}
