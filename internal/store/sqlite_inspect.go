package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrDamaged means that a SQLite file is not as SQLite left it.
var ErrDamaged = errors.New("it is damaged")

// FileState is what [Inspect] finds.
type FileState struct {
	// Format is 0 for a file with no tables yet.
	Format int
	// IsBackup is true for a file that [Backup] made, until it is first opened.
	IsBackup bool
	// Generation is what [DB.SetGeneration] stored last.
	Generation int
	// MovedTo names the PostgreSQL database into which the file was imported, if it was.
	MovedTo string
	Key     KeyEvidence
}

// Inspect reads what the SQLite database at path says of itself, and changes nothing. The file
// must not be empty, and this process must not have it open.
func Inspect(ctx context.Context, path string) (state FileState, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return state, err
	}
	if err := refuseForeignLog(path); err != nil {
		return state, err
	}
	db, err := openToRead(path)
	if err != nil {
		return state, err
	}
	defer db.Close()
	return db.readState(ctx)
}

func (p *sqlitePool) readState(ctx context.Context) (state FileState, err error) {
	state.Format, err = readFormat(ctx, p.DB, latestFormat(migrations()))
	if err != nil || state.Format == 0 {
		return state, markStorageError(err)
	}
	err = p.transact(ctx, state.read)
	return state, err
}

func (s *FileState) read(t *Tx) error {
	// A database in use has a write-ahead log, and the copy that VACUUM INTO makes has none. That
	// tells a backup of any release, also one that was simply copied into place.
	if err := t.NativeRow(`SELECT journal_mode != 'wal' FROM pragma_journal_mode`, nil, &s.IsBackup); err != nil {
		return err
	}
	values := map[property]string{}
	var err error
	if s.Format >= sqlitePropertiesFormat {
		for _, name := range []property{keyCheck, movedTo, generation} {
			values[name], err = name.read(t)
			if err != nil {
				return err
			}
		}
	}
	s.MovedTo = values[movedTo]
	s.Generation, _ = strconv.Atoi(values[generation]) // 0 if there is none
	s.Key, err = readKeyEvidence(t, values[keyCheck])
	return err
}

// refuseForeignLog finds a backup that was copied over a database whose write-ahead log is still
// there. SQLite would mix the two.
func refuseForeignLog(path string) error {
	log, err := os.Stat(path + "-wal")
	hasLog := err == nil && log.Size() > 0
	if !hasLog {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const versionAt, withoutLog = 18, 1 // https://sqlite.org/fileformat.html#file_format_version_numbers
	var header [versionAt + 1]byte
	if _, err := io.ReadFull(file, header[:]); err != nil {
		return fmt.Errorf("%w: its header is cut short", ErrDamaged)
	}
	if header[versionAt] == withoutLog {
		return fmt.Errorf("%w: it is a backup, and %s-wal beside it belongs to the database that it replaced", ErrDamaged, filepath.Base(path))
	}
	return nil
}

// Verify reads every page of the SQLite database at path, and fails with [ErrDamaged] if one is
// not sound. It changes nothing, and holds up no write.
func Verify(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := openToRead(path)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.check(ctx, "quick_check")
}

// check runs quick_check, or integrity_check, which also compares each index with its table.
func (p *sqlitePool) check(ctx context.Context, pragma string) error {
	var verdict string
	err := p.QueryRowContext(ctx, "PRAGMA "+pragma+"(1)").Scan(&verdict)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return markStorageError(err)
	case verdict != "ok":
		return fmt.Errorf("%w: %s", ErrDamaged, strings.TrimPrefix(verdict, "*** in database main ***\n"))
	}
	return nil
}
