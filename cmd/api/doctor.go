package main

import (
	"context"
	"errors"
	"fmt"

	"saltgate/internal/app/doctor"
)

type doctorCommand struct {
	Settings settingFlags `embed:""`
}

func (c *doctorCommand) Run(ctx context.Context, term console) error {
	report := c.check(ctx, term)
	if ctx.Err() != nil {
		return errors.New("interrupted before the checks were done")
	}
	report.Print(term.out)
	if report.Failed() {
		return errors.New("a check failed; fix the first, as later ones may follow from it")
	}
	return nil
}

func (c *doctorCommand) check(ctx context.Context, term console) doctor.Report {
	if path, _ := findConfig(c.Settings.Config, gatewayConfig); path != c.Settings.Config { // load reports the error
		fmt.Fprintf(term.err, "Checking %s. To check another file, name it with --config.\n", path)
	}
	cfg, err := c.Settings.load()
	if err != nil {
		return doctor.BadSettings(err)
	}
	return doctor.Run(ctx, cfg)
}
