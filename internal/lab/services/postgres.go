package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"saltgate/internal/lab/process"
)

// PostgresPassword is in every URL, so that tests can look for it where it must not be.
const PostgresPassword = "postgres-Pw-7c41e9b2"

// PostgresOptions describe a server.
type PostgresOptions struct {
	// Sync waits for the disk as a real server does, which benchmarks need. Without it, commits
	// still outlive Kill.
	Sync bool
}

// Postgres is a PostgreSQL server.
type Postgres struct {
	*server
	databases atomic.Int64
}

// StartPostgres starts a server that ends with the test. For a test that neither stops nor
// pauses it, [PostgresDatabase] is cheaper.
func StartPostgres(t testing.TB, options PostgresOptions) *Postgres {
	t.Helper()
	p, err := newPostgres(findInitdb(t), options)
	must(t, err)
	p.closeWith(t)
	return p
}

var shared struct {
	once     sync.Once
	postgres *Postgres
	err      error
}

// PostgresDatabase is [Postgres.NewDatabase] on a server that all tests of the binary share.
func PostgresDatabase(t testing.TB) string {
	t.Helper()
	initdb := findInitdb(t)
	shared.once.Do(func() { shared.postgres, shared.err = newPostgres(initdb, PostgresOptions{}) })
	must(t, shared.err)
	return shared.postgres.NewDatabase(t)
}

// NewDatabase makes an empty database, and returns its URL. Its owner is no superuser. Where
// the server has ICU, it sorts text for English readers, as most real ones do.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test" + strconv.FormatInt(p.databases.Add(1), 10)
	create := "CREATE DATABASE " + name + " OWNER saltgate TEMPLATE template0"
	if p.administer(t.Context(), create+" LOCALE_PROVIDER icu ICU_LOCALE 'en-US'") != nil {
		must(t, p.administer(t.Context(), create))
	}
	return p.url("saltgate", name)
}

// Replicate makes a replica that has all commits so far, and gets no later one. failOver kills the
// server, and promotes that replica at the same address.
func (p *Postgres) Replicate(t testing.TB) (failOver func()) {
	t.Helper()
	replica := p.path("replica")
	run := func(program string, args ...string) {
		output, err := p.command(filepath.Join(filepath.Dir(p.program), program), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
	run("pg_basebackup", "--dbname", p.url("postgres", "postgres"), "--pgdata", replica, "--checkpoint", "fast", "--no-sync")
	must(t, p.write("replica/standby.signal", nil))
	return func() {
		p.Kill()
		must(t, os.RemoveAll(p.Data()))
		must(t, os.Rename(replica, p.Data()))
		p.Start(t)
		run("pg_ctl", "promote", "--pgdata", p.Data(), "--wait")
	}
}

func (p *Postgres) url(role, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", role, PostgresPassword, p.Address(), database)
}

func (p *Postgres) administer(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, p.url("postgres", "postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

func findInitdb(t testing.TB) string {
	t.Helper()
	return find(t, "postgresql", initdbPrograms()...)
}

// initdbPrograms also looks where Debian keeps it, which is off the PATH.
func initdbPrograms() []string {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(installed)
	return append([]string{"initdb"}, installed...)
}

func newPostgres(initdb string, options PostgresOptions) (*Postgres, error) {
	account, err := unprivileged()
	if err != nil {
		return nil, err
	}
	s, err := newServer("PostgreSQL", account)
	if err != nil {
		return nil, err
	}
	p := &Postgres{server: s}
	s.program = filepath.Join(filepath.Dir(initdb), "postgres")
	s.args = []string{
		"-D", s.path("data"), "-h", process.Loopback, "-p", strconv.Itoa(s.port), "-k", "",
		"-c", "fsync=" + strconv.FormatBool(options.Sync),
		"-c", "max_connections=300",
		"-c", "dynamic_shared_memory_type=mmap", // in the folder, where a killed server's is cleared away
	}
	s.answers = func(ctx context.Context) error { return p.administer(ctx, "SELECT 1") }
	if err := p.initialize(initdb); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return p, nil
}

func (p *Postgres) initialize(initdb string) error {
	if err := p.write("password", []byte(PostgresPassword)); err != nil {
		return err
	}
	output, err := p.command(initdb, "--pgdata", p.path("data"), "--username", "postgres", "--pwfile", p.path("password"),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if err := p.start(); err != nil {
		return err
	}
	return p.administer(context.Background(), "CREATE ROLE saltgate LOGIN PASSWORD '"+PostgresPassword+"'")
}

// unprivileged returns an account in place of root, which PostgreSQL refuses, and nil for any other.
func unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
	}
	var account syscall.Credential
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &account.Uid, &account.Gid)
	return &account, err
}
