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

// Each file is one step, in the order of their names. A released step is never edited.
// PostgreSQL has steps of its own, which must lead to the same tables and columns.
//
//go:embed migrations/*.sql migrations/postgres/*.sql
var migrationFiles embed.FS

// applicationID is "SLTG", which marks the file as Saltgate's.
const applicationID = 0x534c5447

// ErrNewer means that a later version of Saltgate wrote the database.
var ErrNewer = errors.New("it was written by a newer Saltgate")

func migrations() []string { return readSteps("migrations/*.sql") }

func readSteps(pattern string) []string {
	names, _ := fs.Glob(migrationFiles, pattern) // embedded files cannot fail
	steps := make([]string, len(names))
	for i, name := range names {
		text, _ := migrationFiles.ReadFile(name)
		steps[i] = string(text)
	}
	return steps
}

// readFormat returns how many steps the database has had, which SQLite's user_version counts.
// It fails for one that is not ours, or has had more than are known.
func readFormat(ctx context.Context, db *sql.DB, known int) (version int, err error) {
	var owner, tables int
	const describe = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
	if err := db.QueryRowContext(ctx, describe).Scan(&version, &owner, &tables); err != nil {
		return 0, err
	}
	if owner != applicationID && (owner != 0 || tables > 0) {
		return 0, errors.New("it belongs to another program; choose another data folder")
	}
	return version, checkVersion(version, known)
}

func checkVersion(version, known int) error {
	if version > known {
		return fmt.Errorf("%w: its format is %d, and this version reads up to %d; upgrade Saltgate, or restore a backup", ErrNewer, version, known)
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

// checkFormat refuses what [migrate] would, and changes nothing, even after a crash of
// whatever wrote the database.
func checkFormat(ctx context.Context, path string) error {
	db, err := openToRead(path)
	if err != nil {
		return err
	}
	_, err = readFormat(ctx, db.DB, len(migrations()))
	return errors.Join(err, db.Close())
}

// migrate applies the steps that the database lacks, each in its own transaction.
func migrate(ctx context.Context, db *sql.DB, steps []string) error {
	version, err := readFormat(ctx, db, len(steps))
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	for ; version < len(steps); version++ {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		mark := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, version+1)
		if _, err := tx.ExecContext(ctx, steps[version]+"\n"+mark); err != nil {
			return errors.Join(fmt.Errorf("migrate to format %d: %w", version+1, err), tx.Rollback())
		}
		if err := tx.Commit(); err != nil {
			return err
		}
	}
	return nil
}
