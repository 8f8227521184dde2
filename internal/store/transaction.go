package store

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
	"time"
)

// A session is the part of a transaction that differs between the databases. Statements
// take effect in the order of the calls.
type session interface {
	// Exec returns the number of rows that the statement changed.
	Exec(text string, args ...any) (int, error)
	// Each calls scan for each row.
	Each(text string, args []any, scan func(*sql.Rows) error) error
	// NativeRow scans the one row of a statement in the database's own dialect, as [DB.SQL] takes
	// it. It fails with [sql.ErrNoRows] if there is none.
	NativeRow(text string, args []any, into ...any) error

	// Queue is Exec for a caller that need not wait, which lets many statements share one
	// round trip. Its error may come from any later call, or from the commit.
	Queue(text string, args ...any) error
	// QueueNumber is Queue for a statement that returns a number or no row. It has set into,
	// or left it alone, by the time that Flush returns.
	QueueNumber(into *int64, text string, args ...any) error
	Flush() error
}

// Tx is one transaction. It has the methods of a session, and is not safe for concurrent use.
type Tx struct{ session }

// Row scans the first row, if there is one.
func (t *Tx) Row(text string, args []any, into ...any) (found bool, err error) {
	err = t.Each(text, args, func(rows *sql.Rows) error {
		if found {
			return nil
		}
		found = true
		return rows.Scan(into...)
	})
	return found, err
}

func scanAll(rows *sql.Rows, scan func(*sql.Rows) error) (err error) {
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// Conditions builds a WHERE clause.
type Conditions struct {
	Text string
	Args []any
}

// Add adds the condition if when is true.
func (c *Conditions) Add(when bool, condition string, args ...any) {
	if when {
		c.Text, c.Args = c.Text+" AND "+condition, append(c.Args, args...)
	}
}

// OrNull stores the empty text as NULL, which partial indexes leave out.
func OrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// MicrosOrNull stores a time that may be missing.
func MicrosOrNull(t *time.Time) any {
	if t == nil {
		return nil
	}
	return t.UnixMicro()
}

// TimeOrNil reverses [MicrosOrNull].
func TimeOrNil(micros *int64) *time.Time {
	if micros == nil {
		return nil
	}
	return new(time.UnixMicro(*micros).UTC())
}

// OrAll is the argument of LIMIT for a query in which 0 means no limit.
func OrAll(limit int) int { return cmp.Or(limit, math.MaxInt) }

func changed(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	rows, err := result.RowsAffected()
	return int(rows), err
}
