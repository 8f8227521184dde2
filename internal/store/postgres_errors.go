package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"saltgate/jobs"
)

// ErrUnavailable means that PostgreSQL is down, out of reach, hung or unable to serve, and
// that the same call may work later. A write that fails so has been made whole or not at all,
// and which is not known. It is also a [jobs.ErrStorage].
var ErrUnavailable error = unavailableError{}

type unavailableError struct{}

func (unavailableError) Error() string { return "the database is unavailable" }
func (unavailableError) Unwrap() error { return jobs.ErrStorage }

// Classify adds [ErrUnavailable] to an error from [DB.SQL] that is of that kind, as that of a
// deadline is. The store's own methods do so themselves.
func Classify(err error) error {
	if errors.Is(err, ErrUnavailable) || !isOutage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func isOutage(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The classes: connection, rollback, resources, operator, system. Then: read-only, idle
		// for too long, lock not available.
		return slices.Contains([]string{"08", "40", "53", "57", "58"}, e.Code[:min(2, len(e.Code))]) ||
			slices.Contains([]string{"25006", "25P03", "55P03"}, e.Code)
	}
	if _, isNetwork := errors.AsType[net.Error](err); isNetwork {
		return true
	}
	lostConnection := []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed}
	return slices.ContainsFunc(lostConnection, func(lost error) bool { return errors.Is(err, lost) })
}

// isRefusal reports a login or a database's name that the server will not take, however long one waits.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && !isOutage(e)
}

// isBadSetting reports a setting in the login that is unknown, cannot be set there, or has a wrong value.
func isBadSetting(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"42704", "55P02", "22023"}, e.Code)
}
