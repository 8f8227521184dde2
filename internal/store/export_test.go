package store

import "time"

// The tests use the stores, which import this package, so they cannot be in it.
var (
	Migrate                 = migrate
	Migrations              = migrations
	MigratePostgres         = migratePostgres
	PostgresMigrations      = postgresMigrations
	AdminTransaction        = adminTransaction
	ParsePostgresURL        = parsePostgresURL
	OpenPostgresWithTimeout = openPostgres
)

const (
	WriteSettings = writeSettings
	WatchInterval = watchInterval
)

func (db *DB) SetWatchTimeout(timeout time.Duration) { db.watch.timeout = timeout }
