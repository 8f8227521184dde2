package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"saltgate/internal/base/seal"
	"saltgate/internal/config"
)

// Check finds what a start would, and sends nothing. The error is what stops a start. The problems
// are what it warns of: the destinations and hooks whose users lack the rights.
func Check(ctx context.Context, settings config.Webhooks, users Users, key *seal.Key) (problems []string, err error) {
	outbox, outboxErr := NewOutbox(ctx, settings, users, key, slog.New(slog.DiscardHandler))
	hooks, hooksErr := NewHooks(ctx, settings.Inbound, users)
	if err := errors.Join(outboxErr, hooksErr); err != nil {
		return nil, err
	}
	for _, d := range outbox.destinations {
		if problem := d.rightsProblem(); problem != "" {
			problems = append(problems, fmt.Sprintf("the destination %s gets no events. %s", d.name, problem))
		}
	}
	for _, h := range hooks.all {
		if problem := h.rightsProblem(); problem != "" {
			problems = append(problems, fmt.Sprintf("the hook %s fires nothing. %s", h.Name, problem))
		}
	}
	return problems, nil
}
