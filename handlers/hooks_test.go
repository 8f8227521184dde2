package handlers_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"saltgate/auth"
	"saltgate/handlers"
	"saltgate/internal/config"
	"saltgate/internal/features/webhook"
)

func TestStrangersCannotFillTheMemoryThroughAHook(t *testing.T) {
	const size = 4 << 10
	run(t, func(f *fixture) {
		status := func(body io.Reader) int {
			reply, err := f.client.Post(base+"/v1/hooks/app", "application/json", body)
			if err != nil {
				return 0
			}
			defer reply.Body.Close()
			return reply.StatusCode
		}
		var senders sync.WaitGroup
		var ends []io.Closer
		for range 16 {
			rest, end := io.Pipe()
			ends = append(ends, end)
			senders.Go(func() { status(io.MultiReader(strings.NewReader(strings.Repeat(" ", size)), rest)) })
		}
		synctest.Wait()
		if got := status(strings.NewReader("{}")); got != http.StatusServiceUnavailable {
			f.Errorf("beside 16 full bodies: got %d, want 503", got)
		}
		for _, end := range ends {
			_ = end.Close()
		}
		senders.Wait()
		if got := status(strings.NewReader("{}")); got != http.StatusUnauthorized {
			f.Errorf("after them: got %d, want 401", got)
		}
	}, func(o *handlers.Options) {
		o.Limits.Body = size
		inbound := []config.Hook{{Name: "app", Scheme: config.SchemeGitHub, Secret: strings.Repeat("s", 16)}}
		o.Webhooks.Service = webhook.New(webhook.Options{
			Outbox: must(webhook.NewOutbox(context.Background(), config.Webhooks{}, nobody{}, nil, o.Log)),
			Hooks:  must(webhook.NewHooks(context.Background(), inbound, nobody{})),
		})
	})
}

type nobody struct{}

func (nobody) ServicePrincipal(context.Context, string, string) (*auth.Principal, error) {
	return nil, nil
}
