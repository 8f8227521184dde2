package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A TableCount is the number of rows that an import copied of one table.
type TableCount struct {
	Table string
	Rows  int64
}

// Import copies the whole SQLite database at path into the empty PostgreSQL database at url,
// in one transaction and row by row. The file keeps its records, and gets [FileState.MovedTo].
// It also gets this version's format, so that an earlier one, which knows no such mark, refuses it.
// The caller sees to it that nothing writes to the file.
func Import(ctx context.Context, path, url string) (counts []TableCount, err error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, err
	}
	file, format, err := openToImport(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	defer file.Close()
	source, err := file.BeginTx(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("change %s: %w", path, err)
	}
	defer func() { _ = source.Rollback() }()
	for next := format + 1; next <= latestFormat(migrations()); next++ {
		if err := applyStep(ctx, source, migrations(), next); err != nil {
			return nil, fmt.Errorf("change %s: %w", path, err)
		}
	}
	err = adminTransaction(ctx, config, func(target pgx.Tx) error {
		if err := migratePostgres(ctx, target, postgresMigrations()); err != nil {
			return err
		}
		// Counting the rows of a large file takes a while, and no gateway uses this database yet.
		if _, err := target.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10min'`); err != nil {
			return err
		}
		counts, err = importer{ctx, source, target}.copyAll()
		if err != nil {
			return err
		}
		// The file commits first, so that no crash leaves two databases that can both be served.
		if _, err := source.ExecContext(ctx, `INSERT INTO properties VALUES (?, ?)`, movedTo, describe(config)); err != nil {
			return fmt.Errorf("mark %s as moved: %w", path, err)
		}
		return source.Commit()
	})
	if err != nil {
		return nil, fmt.Errorf("import into %s: %w", describe(config), err)
	}
	return counts, nil
}

func openToImport(ctx context.Context, path string) (file *sqlitePool, format int, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, 0, err
	}
	state, err := Inspect(ctx, path)
	switch {
	case err != nil:
		return nil, 0, err
	case state.Format == 0:
		return nil, 0, errors.New("it is empty")
	case state.MovedTo != "":
		return nil, 0, errors.New("it has moved to " + state.MovedTo)
	}
	file, err = newPool(path, 1, "mode=rw&_txlock=immediate&_pragma=synchronous(FULL)")
	return file, state.Format, err
}

type importer struct {
	ctx    context.Context
	source *sql.Tx
	target pgx.Tx
}

func (i importer) copyAll() (counts []TableCount, err error) {
	all, err := postgresTables(i.ctx, i.target)
	if err != nil {
		return nil, err
	}
	names, err := sqliteTables(i.ctx, i.source)
	if err != nil {
		return nil, err
	}
	tables := slices.DeleteFunc(all, func(table string) bool { return !slices.Contains(names, table) })
	if len(tables) != len(names) {
		return nil, fmt.Errorf("it has only the tables %q of the file's %q", tables, names)
	}
	if err := i.checkEmpty(tables); err != nil {
		return nil, err
	}
	for _, table := range tables {
		rows, err := i.copyTable(table)
		if err != nil {
			return nil, fmt.Errorf("copy the table %s: %w", table, err)
		}
		counts = append(counts, TableCount{table, rows})
	}
	return counts, nil
}

func sqliteTables(ctx context.Context, tx *sql.Tx) ([]string, error) {
	var names string
	const query = `SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'`
	err := tx.QueryRowContext(ctx, query).Scan(&names)
	return strings.Fields(names), err
}

// checkEmpty allows what a gateway leaves that has started, done nothing, and stopped.
func (i importer) checkEmpty(tables []string) error {
	var inUse bool
	if err := i.target.QueryRow(i.ctx, `SELECT EXISTS (SELECT FROM cluster WHERE holder != '')`).Scan(&inUse); err != nil {
		return err
	}
	if inUse {
		return errors.New("it is not empty: a gateway serves it, or was killed while it did; import into a new database")
	}
	for _, table := range append([]string{"outbox"}, tables...) {
		var used bool
		if err := i.target.QueryRow(i.ctx, `SELECT EXISTS (SELECT FROM `+table+`)`).Scan(&used); err != nil {
			return err
		}
		if used {
			return fmt.Errorf("it is not empty: the table %s has rows; import into a new database", table)
		}
	}
	return nil
}

type postgresColumn struct {
	Name, Type string
	Identity   bool
}

func postgresColumns(ctx context.Context, tx pgx.Tx, table string) ([]postgresColumn, error) {
	rows, _ := tx.Query(ctx, `SELECT attname::text, atttypid::regtype::text, attidentity != '' FROM pg_attribute
		WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, table)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[postgresColumn])
}

func (i importer) copyTable(table string) (int64, error) {
	columns, err := postgresColumns(i.ctx, i.target, table)
	if err != nil {
		return 0, err
	}
	if err := i.copyRows(table, columns); err != nil {
		return 0, err
	}
	var here, there int64
	count := `SELECT count(*) FROM ` + table
	if err := errors.Join(i.source.QueryRowContext(i.ctx, count).Scan(&here), i.target.QueryRow(i.ctx, count).Scan(&there)); err != nil {
		return 0, err
	}
	if here != there {
		return 0, fmt.Errorf("%d of its %d rows arrived", there, here)
	}
	if n := slices.IndexFunc(columns, func(c postgresColumn) bool { return c.Identity }); n >= 0 {
		if err := i.continueNumbers(table, columns[n].Name); err != nil {
			return 0, err
		}
	}
	_, err = i.target.Exec(i.ctx, `ANALYZE `+table)
	return there, err
}

func (i importer) copyRows(table string, columns []postgresColumn) error {
	names, values, into := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for n, column := range columns {
		names[n], into[n] = column.Name, &values[n]
	}
	rows, err := i.source.QueryContext(i.ctx, `SELECT `+strings.Join(names, ", ")+` FROM `+table) // names from our own schema
	if err != nil {
		return err
	}
	defer rows.Close()
	_, err = i.target.CopyFrom(i.ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(into...)
		for n, v := range values {
			values[n] = imported(v, columns[n])
		}
		return values, err
	}))
	return err
}

func imported(v any, column postgresColumn) any {
	switch v := v.(type) {
	case string:
		return []byte(v)
	case []byte:
		if v == nil { // how the driver gives an empty blob
			return []byte{}
		}
	case int64:
		if column.Type == "boolean" {
			return v != 0
		}
	}
	return v
}

// continueNumbers starts above every number that SQLite has given out, also to rows that have
// been pruned, since clients hold them as cursors.
func (i importer) continueNumbers(table, column string) error {
	var highest int64
	query := `SELECT max(coalesce((SELECT max(` + column + `) FROM ` + table + `), 0),
		coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0))` // names from our own schema
	if err := i.source.QueryRowContext(i.ctx, query, table).Scan(&highest); err != nil {
		return err
	}
	_, err := i.target.Exec(i.ctx, fmt.Sprintf(`ALTER TABLE %s ALTER COLUMN %s RESTART WITH %d`, table, column, highest+1))
	return err
}
