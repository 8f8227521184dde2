package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Each file is one step, and is named for the format that it leads to. A released step is never
// edited. PostgreSQL has steps and format numbers of its own, which must lead to the same tables and columns.
//
//go:embed migrations/*.sql migrations/postgres/*.sql
var migrationFiles embed.FS

// applicationID is "SLTG", which marks the file as Saltgate's.
const applicationID = 0x534c5447

// firstFormat is the format of SQLite that the first step makes. The lower ones were never released.
const firstFormat = 7

// ErrNewer means that a later version of Saltgate wrote the database.
var ErrNewer = errors.New("it was written by a newer Saltgate")

// ErrForeign means that a SQLite file is not Saltgate's.
var ErrForeign = errors.New("it belongs to another program")

func migrations() []string { return readSteps("migrations/*.sql") }

// latestFormat is the format of SQLite that the steps lead to.
func latestFormat(steps []string) int { return firstFormat + len(steps) - 1 }

func readSteps(pattern string) []string {
	names, _ := fs.Glob(migrationFiles, pattern) // embedded files cannot fail
	steps := make([]string, len(names))
	for i, name := range names {
		text, _ := migrationFiles.ReadFile(name)
		steps[i] = string(text)
	}
	return steps
}

// readFormat returns the database's format, which SQLite keeps as user_version, or 0 if it is empty.
// It fails for one that is not ours, or has a format that this version cannot read.
func readFormat(ctx context.Context, db *sql.DB, latest int) (format int, err error) {
	var owner, tables int
	const describe = `SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`
	if err := db.QueryRowContext(ctx, describe).Scan(&format, &owner, &tables); err != nil {
		return 0, markStorageError(err)
	}
	if owner != applicationID && (owner != 0 || tables > 0) {
		return 0, fmt.Errorf("%w; choose another data folder", ErrForeign)
	}
	if format != 0 && format < firstFormat {
		return 0, fmt.Errorf("its format is %d, from before the first release, and this version reads %d and later; "+
			"start the first release on it once to migrate it", format, firstFormat)
	}
	return format, refuseNewer(format, latest)
}

func refuseNewer(format, latest int) error {
	if format > latest {
		return fmt.Errorf("%w: its format is %d, and this version reads up to %d; upgrade Saltgate, or restore a backup",
			ErrNewer, format, latest)
	}
	return nil
}

// openToRead opens a database so that it is left as it was found. The last connection that
// may write moves a write-ahead log into the file as it closes, and one that may not leaves
// an empty log behind where there was none. So the choice goes by whether there is a log.
func openToRead(path string) (*sqlitePool, error) {
	if _, err := os.Stat(path + "-wal"); err == nil {
		return newPool(path, 1, "mode=ro")
	}
	return newPool(path, 1, "mode=rw")
}

// openExisting is [openToRead] for a database that must be ours, and not empty.
func openExisting(ctx context.Context, path string) (db *sqlitePool, format int, err error) {
	db, err = openToRead(path)
	if err != nil {
		return nil, 0, err
	}
	format, err = readFormat(ctx, db.DB, latestFormat(migrations()))
	if err == nil && format == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, 0, errors.Join(err, db.Close())
	}
	return db, format, nil
}

// checkFormat refuses what [migrate] would, and changes nothing, even after a crash of
// whatever wrote the database.
func checkFormat(ctx context.Context, path string) error {
	db, err := openToRead(path)
	if err != nil {
		return err
	}
	_, err = readFormat(ctx, db.DB, latestFormat(migrations()))
	return errors.Join(err, db.Close())
}

// migrate applies the steps that the database lacks, each in its own transaction.
func migrate(ctx context.Context, db *sql.DB, steps []string) error {
	current, err := readFormat(ctx, db, latestFormat(steps))
	if err != nil {
		return err
	}
	for format := max(current+1, firstFormat); format <= latestFormat(steps); format++ {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := applyStep(ctx, tx, steps, format); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		if err := tx.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// applyStep applies the one step that leads to format.
func applyStep(ctx context.Context, tx *sql.Tx, steps []string, format int) error {
	mark := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, format)
	if _, err := tx.ExecContext(ctx, steps[format-firstFormat]+"\n"+mark); err != nil {
		return fmt.Errorf("migrate to format %d: %w", format, err)
	}
	return nil
}
