package main

import (
	"context"
	"errors"

	"saltgate/internal/app/doctor"
)

type doctorCommand struct {
	Settings settingFlags `embed:""`
}

func (c *doctorCommand) Run(ctx context.Context, term console) error {
	var report doctor.Report
	if cfg, err := c.Settings.load(); err != nil {
		report = doctor.BadSettings(err)
	} else {
		report = doctor.Run(ctx, cfg)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted before the checks were done")
	}
	report.Print(term.out)
	if report.Failed() {
		return errors.New("a check failed; mend the first, as later ones may follow from it")
	}
	return nil
}
