package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"saltgate/auth"
	"saltgate/internal/base/seal"
	"saltgate/internal/config"
	"saltgate/internal/features/webhook"
	"saltgate/internal/salt"
)

// Webhooks is the check of the destinations and the inbound hooks.
const Webhooks Check = "webhooks"

// checkWebhooks calls no receiver. It does not open the database, so it knows no last login, and only warns of rights.
func checkWebhooks(ctx context.Context, cfg config.Config, saltConfig *salt.Config) Result {
	if len(cfg.Webhooks.Outbound)+len(cfg.Webhooks.Inbound) == 0 {
		return ok(Webhooks, "off")
	}
	master := salt.New(saltConfig, slog.New(slog.DiscardHandler))
	defer master.Close()
	options := auth.Options{Master: master, Key: seal.Temporary(), Identity: cfg.Identity}
	for _, grant := range cfg.Events.Grants {
		options.Grants = append(options.Grants, auth.Grant(grant))
	}
	problems, err := webhook.Check(ctx, cfg.Webhooks, auth.New(options).Users, options.Key)
	switch {
	case err != nil:
		return failed(Webhooks, err, fmt.Sprintf("Follow docs/webhooks.md. Each secret needs a file that %s can read.", ownUser()))
	case problems != nil:
		return warning(Webhooks, strings.Join(problems, "\n"),
			"Check each user in the master's external_auth, and each hook's tag in events.grants. Rights by a group are not seen here.")
	}
	return ok(Webhooks, "the secrets can be read, and each user has the rights")
}
