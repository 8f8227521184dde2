package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"saltgate/internal/store"
)

// noGeneration stands for a lock file that is missing, or empty as the first release leaves it.
const noGeneration = -1

// generation is the number in the lock file. See [store.DB.SetGeneration].
func (f Folder) generation() int {
	text, _ := os.ReadFile(f.lockPath())
	number, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return noGeneration
	}
	return number
}

// isOwnGeneration reports whether a database with this number is the one that the folder last held.
// After a crash it can be one ahead. A database of the first release has 0.
func (f Folder) isOwnGeneration(number int) bool {
	own := f.generation()
	if own == noGeneration {
		return number == 0
	}
	return number == own || number == own+1
}

// raiseGeneration takes a number that the database is known to have reached. The steps are in such an
// order that a crash leaves the database level with the folder, or one ahead.
func (f Folder) raiseGeneration(ctx context.Context, db *store.DB, known int) error {
	if f.generation() < known {
		if err := f.writeGeneration(known); err != nil {
			return err
		}
	}
	next := f.generation() + 1
	if err := db.SetGeneration(ctx, next); err != nil {
		return err
	}
	return f.writeGeneration(next)
}

// writeGeneration writes over the old number. If it emptied the file first, a crash or a full disk could pass for a restore.
func (f Folder) writeGeneration(number int) error {
	file, err := os.OpenFile(f.lockPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	length, err := fmt.Fprintln(file, number)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	return errors.Join(file.Truncate(int64(length)), file.Sync(), file.Close(), syncFolder(f.dir))
}
