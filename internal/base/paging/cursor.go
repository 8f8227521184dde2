package paging

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
)

// ErrBadCursor is the only error of the Parse methods.
var ErrBadCursor = errors.New("not a cursor of this list")

// The cursors of the API's lists. Clients hold them across upgrades, so none may change its text.
// Each parses the empty cursor, which asks for the first page, as the zero value.
// A new list should use Position if it is in the order of time, and Name otherwise.
var (
	// Position is a row's number: for jobs, reactions and webhook deliveries.
	Position = NumberCursor{base: 36}
	// AuditEntry is the id of an entry of the audit trail.
	AuditEntry = NumberCursor{base: 10}
	// Name is any text by which a list is sorted: for the minions of a job.
	Name = TextCursor{}
	// FleetMinion is a minion's id in the list of all minions.
	FleetMinion = TextCursor{prefix: "m_"}
	// APIKey is the id of an API key.
	APIKey = IDCursor{prefix: "k_"}
)

// NumberCursor holds a positive number.
type NumberCursor struct{ base int }

// Format returns the cursor of a number.
func (c NumberCursor) Format(number int64) string { return strconv.FormatInt(number, c.base) }

// Parse reverses Format.
func (c NumberCursor) Parse(cursor string) (int64, error) {
	if cursor == "" {
		return 0, nil
	}
	number, err := strconv.ParseInt(cursor, c.base, 64)
	if err != nil || number < 1 {
		return 0, ErrBadCursor
	}
	return number, nil
}

// TextCursor holds any text but the empty one, in a form that needs no escaping in a URL.
type TextCursor struct{ prefix string }

// Format returns the cursor of a text.
func (c TextCursor) Format(text string) string {
	return c.prefix + base64.RawURLEncoding.EncodeToString([]byte(text))
}

// Parse reverses Format.
func (c TextCursor) Parse(cursor string) (string, error) {
	if cursor == "" {
		return "", nil
	}
	encoded, hasPrefix := strings.CutPrefix(cursor, c.prefix)
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !hasPrefix || encoded == "" || err != nil {
		return "", ErrBadCursor
	}
	return string(text), nil
}

// IDCursor is the id of an item, as it is. Its prefix tells it from the ids of other lists.
type IDCursor struct{ prefix string }

// Format returns the cursor of an id.
func (IDCursor) Format(id string) string { return id }

// Parse reverses Format.
func (c IDCursor) Parse(cursor string) (string, error) {
	if cursor != "" && !strings.HasPrefix(cursor, c.prefix) {
		return "", ErrBadCursor
	}
	return cursor, nil
}
