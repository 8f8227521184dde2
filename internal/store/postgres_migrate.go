package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

func postgresMigrations() []string { return readSteps("migrations/postgres/*.sql") }

// adminTransaction runs work in a transaction on a connection of its own. One such runs at a time
// in a database. It may take as long as it needs, but the server ends it if it stands still.
func adminTransaction(ctx context.Context, config *pgx.ConnConfig, work func(pgx.Tx) error) error {
	conn, err := connectOnce(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, adminSettings); err != nil {
		return Classify(err)
	}
	return Classify(pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, applicationID); err != nil {
			return err
		}
		// A step that waits for a table, as behind pg_dump, holds up the writes of all gateways.
		if _, err := tx.Exec(ctx, `SET LOCAL lock_timeout = '10s'`); err != nil {
			return err
		}
		return work(tx)
	}))
}

// postgresTables lists the tables of the schema, each after those that it refers to.
func postgresTables(ctx context.Context, tx pgx.Tx) ([]string, error) {
	rows, _ := tx.Query(ctx, `SELECT relname::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
		WHERE nspname = current_schema() AND relkind IN ('r', 'p')
		ORDER BY EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f'), relname`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// formatTable has one row, which counts the steps that the database has had.
const formatTable = "saltgate_format"

// checkTables fails for a schema that is neither empty nor Saltgate's.
func checkTables(ctx context.Context, tx pgx.Tx) (empty bool, _ error) {
	tables, err := postgresTables(ctx, tx)
	if err == nil && len(tables) > 0 && !slices.Contains(tables, formatTable) {
		err = errors.New("it holds the tables of another program; " +
			"choose an empty database, or name an empty schema with ?search_path= in the URL")
	}
	return len(tables) == 0, err
}

// migratePostgres applies the steps that the database lacks. No gateway writes until tx ends.
func migratePostgres(ctx context.Context, tx pgx.Tx, steps []string) error {
	empty, err := checkTables(ctx, tx)
	if err != nil {
		return err
	}
	if empty {
		if _, err := tx.Exec(ctx, `CREATE TABLE saltgate_format (version integer NOT NULL); INSERT INTO saltgate_format VALUES (0)`); err != nil {
			return fmt.Errorf("create the tables, which the database's owner may: %w", err)
		}
	}
	var version int
	if err := tx.QueryRow(ctx, `SELECT version FROM saltgate_format FOR UPDATE`).Scan(&version); err != nil {
		return err
	}
	if err := refuseNewer(version, len(steps)); err != nil {
		return err
	}
	for ; version < len(steps); version++ {
		if _, err := tx.Exec(ctx, steps[version]+"\nUPDATE saltgate_format SET version = version + 1"); err != nil {
			return fmt.Errorf("migrate to format %d: %w", version+1, err)
		}
	}
	return nil
}
