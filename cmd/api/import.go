package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"saltgate/internal/store"
)

type importCommand struct {
	Config   string `env:"SALTGATE_CONFIG" placeholder:"FILE" help:"${config_help}"`
	Data     string `env:"SALTGATE_DATA" placeholder:"DIR" help:"The folder of the SQLite database, as for serve."`
	Postgres string `env:"SALTGATE_POSTGRES" required:"" placeholder:"URL" help:"${import_postgres_help}"`
}

func (c *importCommand) Run(ctx context.Context, term console) error {
	cfg, err := settingFlags{Config: c.Config, Data: c.Data}.load()
	if err != nil {
		return err
	}
	source, err := findDatabase(cfg.Data)
	if err != nil {
		return err
	}
	// The lock that a gateway holds. It is not made here, since root's would shut the gateway's user out.
	lock := flock.New(filepath.Join(cfg.Data, store.LockName), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("lock the data folder: %w", err)
	} else if err == nil && !locked {
		return fmt.Errorf("a gateway is using %s; stop it first, or what it records from now on would be lost", cfg.Data)
	}
	counts, err := store.Import(ctx, source, c.Postgres)
	if ctx.Err() != nil && err != nil {
		// Not the context's own error, which would pass for a clean exit.
		return errors.New("interrupted; run it again")
	} else if err != nil {
		return err
	}
	for _, count := range counts {
		fmt.Fprintf(term.out, "%10d %s\n", count.Rows, count.Table)
	}
	fmt.Fprintf(term.err, "The history is in PostgreSQL, and %s is unchanged. "+
		"Do not serve that file again: its open jobs would go on twice.\n", source)
	fmt.Fprintf(term.err, "Copy the key %s to every gateway. "+
		"Without it they cannot read sessions, API keys' logins or sealed requests.\n", cfg.KeyPath())
	return nil
}
