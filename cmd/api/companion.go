package main

import (
	"fmt"
	"os"

	"saltgate/companion"
)

type companionCommand struct {
	Write companionWriteCommand `cmd:"" help:"Write the minion companion into a file root."`
}

type companionWriteCommand struct {
	Reactor bool   `help:"Also write the master's traced reactor engine."`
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
	return nil
}
