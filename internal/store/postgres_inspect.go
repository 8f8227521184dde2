package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// PostgresState is what [InspectPostgres] finds.
type PostgresState struct {
	// Where names the database, without the password.
	Where string
	// Format is 0 for an empty database. A gateway would raise it to Latest.
	Format, Latest int
	// InUse is true while a gateway is connected to it.
	InUse bool
	Key   KeyEvidence
	// Epoch, Term and Leader say where the cluster's leader takes calls. Leader is empty if there is none.
	Epoch, Leader string
	Term          int64
}

// InspectPostgres fails where [OpenPostgres] would, but changes nothing and holds up no gateway.
func InspectPostgres(ctx context.Context, url string) (PostgresState, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return PostgresState{}, err
	}
	state := PostgresState{Where: describe(config), Latest: len(postgresMigrations())}
	conn, err := connectOnce(ctx, config)
	if err == nil {
		defer func() { _ = conn.Close(ctx) }()
		err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error { return state.read(ctx, tx) })
	}
	if err == nil && state.Format > 0 {
		db := postgresHandle(url, answerTimeout)
		defer db.Close()
		err = db.Read(ctx, state.readKey)
	}
	if err != nil && !isRefusal(err) {
		err = Classify(err)
	}
	if err != nil {
		return state, fmt.Errorf("open %s: %w", state.Where, err)
	}
	return state, nil
}

func (s *PostgresState) read(ctx context.Context, tx pgx.Tx) error {
	empty, err := checkTables(ctx, tx)
	if err != nil {
		return err
	}
	if empty {
		const query = `SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)`
		var mayCreate bool
		if err := tx.QueryRow(ctx, query).Scan(&mayCreate); err != nil {
			return err
		}
		if !mayCreate {
			return errors.New("this role may not create tables there")
		}
		return nil
	}
	if err := tx.QueryRow(ctx, `SELECT version FROM saltgate_format`).Scan(&s.Format); err != nil {
		return err
	}
	if err := refuseNewer(s.Format, s.Latest); err != nil {
		return err
	}
	err = tx.QueryRow(ctx, `SELECT epoch, holder, term FROM cluster`).Scan(&s.Epoch, &s.Leader, &s.Term)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	const inUse = `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user
		AND application_name = current_setting('application_name') AND pid != pg_backend_pid())`
	return tx.QueryRow(ctx, inUse).Scan(&s.InUse)
}

// readKey goes by the cluster's row, which the first gateway adds, and before that by what was imported.
func (s *PostgresState) readKey(t *Tx) error {
	var check string
	_, err := t.Row(`SELECT key_check FROM cluster`, nil, &check)
	if err == nil && check == "" && s.Format >= postgresPropertiesFormat {
		check, err = keyCheck.read(t)
	}
	if err != nil {
		return err
	}
	s.Key, err = readKeyEvidence(t, check)
	return err
}
