package main

import (
	"context"
	"fmt"
	"os"

	"saltgate/auth"
	"saltgate/companion"
	"saltgate/internal/app/storage"
)

type companionCommand struct {
	Write companionWriteCommand `cmd:"" help:"Write the minion companion into a file root."`
	Key   companionKeyCommand   `cmd:"" help:"Print the line that the eauth module needs in the master's config."`
}

type companionKeyCommand struct {
	Settings settingFlags `embed:""`
}

// Run makes the gateway's key if there is none, so that the master can be set up first.
func (c *companionKeyCommand) Run(ctx context.Context, term console) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	key, err := storage.FolderOf(cfg).Key(ctx)
	if err != nil {
		return fmt.Errorf("open the gateway's key: %w", err)
	}
	fmt.Fprintf(term.out, "%s: %s\n", auth.PublicKeySetting, auth.PublicKey(key))
	return nil
}

type companionWriteCommand struct {
	Reactor bool   `help:"Also write the master's traced reactor engine."`
	Eauth   bool   `help:"Also write the master's eauth module, for API keys and single sign-on."`
	Dir     string `arg:"" placeholder:"DIR" help:"A folder of the master's file_roots, such as /srv/salt."`
}

func (c *companionWriteCommand) Run(term console) error {
	if info, err := os.Stat(c.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: name a folder of the master's file_roots, such as /srv/salt", c.Dir)
	}
	parts := []companion.Part{companion.Minion}
	if c.Reactor {
		parts = append(parts, companion.Master)
	}
	if c.Eauth {
		parts = append(parts, companion.Eauth)
	}
	changed, err := companion.Write(c.Dir, parts...)
	if err != nil {
		return err
	}
	for _, path := range changed {
		fmt.Fprintln(term.out, "wrote", path)
	}
	if len(changed) == 0 {
		fmt.Fprintln(term.out, c.Dir, "is up to date.")
	}
	fmt.Fprintln(term.out, "\nNext, deliver it to the minions: POST /v1/companion/sync with {\"target\": \"*\"}.")
	if c.Reactor {
		fmt.Fprintln(term.out, "For the reactor engine, run `salt-run saltutil.sync_engines`, then restart the master.")
	}
	if c.Eauth {
		fmt.Fprintln(term.out, "For the eauth module, add its folder _auth to the master's auth_dirs, "+
			"with the line from `saltgate companion key`, then restart the master.")
	}
	return nil
}
