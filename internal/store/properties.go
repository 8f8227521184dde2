package store

import (
	"context"
	"strconv"
)

// A property is one thing that the database knows of itself.
type property string

const (
	// keyCheck is [seal.Key.Check] of the key that the database belongs to.
	keyCheck property = "key_check"
	// movedTo names the PostgreSQL database into which a file was imported.
	movedTo property = "moved_to"
	// generation is explained at [DB.SetGeneration].
	generation property = "generation"
)

// The first formats that have the table properties.
const (
	sqlitePropertiesFormat   = 8
	postgresPropertiesFormat = 2
)

// read returns "" for a property that is not set.
func (p property) read(t *Tx) (value string, err error) {
	_, err = t.Row(`SELECT value FROM properties WHERE name = ?`, []any{string(p)}, &value)
	return value, err
}

func (p property) write(t *Tx, value string) error {
	return t.Queue(`INSERT INTO properties VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, string(p), value)
}

// SetGeneration stores a number that the caller raises at each start and stop, and also keeps
// outside the database. A file with a lower number than that is an older copy.
func (db *DB) SetGeneration(ctx context.Context, number int) error {
	return db.Write(ctx, func(t *Tx) error { return generation.write(t, strconv.Itoa(number)) })
}
