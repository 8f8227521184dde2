package main

import (
	"context"

	"saltgate/internal/gateway"
)

type serveCommand struct {
	Settings settingFlags `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, term console) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	return gateway.Run(ctx, cfg, gateway.Options{Log: newLogger(cfg.Log, term.err), Version: version})
}
