package store

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
)

// A session is the part of a transaction that differs between the databases. Statements
// take effect in the order of the calls.
type session interface {
	// exec returns the number of rows that the statement changed.
	exec(text string, args ...any) (int, error)
	// each calls scan for each row.
	each(text string, args []any, scan func(*sql.Rows) error) error

	// queue is exec for a caller that need not wait, which lets many statements share one
	// round trip. Its error may come from any later call, or from the commit.
	queue(text string, args ...any) error
	// queueNumber is queue for a statement that returns a number or no row. It has set into,
	// or left it alone, by the time that flush returns.
	queueNumber(into *int64, text string, args ...any) error
	flush() error
}

// transaction is one transaction.
type transaction struct{ session }

// row scans the first row, if there is one.
func (t *transaction) row(text string, args []any, into ...any) (found bool, err error) {
	err = t.each(text, args, func(rows *sql.Rows) error {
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

// conditions builds a WHERE clause.
type conditions struct {
	text string
	args []any
}

func (c *conditions) add(when bool, condition string, args ...any) {
	if when {
		c.text, c.args = c.text+" AND "+condition, append(c.args, args...)
	}
}

// orNull stores the empty text as NULL, which partial indexes leave out.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// orAll is the argument of LIMIT for a query in which 0 means no limit.
func orAll(limit int) int { return cmp.Or(limit, math.MaxInt) }

func changed(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	rows, err := result.RowsAffected()
	return int(rows), err
}
