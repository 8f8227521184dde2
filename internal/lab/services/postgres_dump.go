package services

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// DumpPostgres runs pg_dump on the database at url, and returns the path of the dump.
func DumpPostgres(t testing.TB, url string) (dump string) {
	t.Helper()
	dump = filepath.Join(t.TempDir(), "dump")
	runPostgresTool(t, "pg_dump", "--format", "custom", "--file", dump, "--dbname", url)
	return dump
}

// LoadPostgres replaces the tables of the database at url with those of a dump.
func LoadPostgres(t testing.TB, url, dump string) {
	t.Helper()
	runPostgresTool(t, "pg_restore", "--clean", "--if-exists", "--single-transaction", "--dbname", url, dump)
}

func runPostgresTool(t testing.TB, name string, args ...string) {
	t.Helper()
	program := filepath.Join(filepath.Dir(findInitdb(t)), name)
	if output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}
