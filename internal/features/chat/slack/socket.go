package slack

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"saltgate/internal/base/retry"
	"saltgate/internal/features/chat"
	"saltgate/internal/features/chat/card"
)

// refusedPause is the wait after Slack has refused the token. The library retries all else itself.
const refusedPause = time.Minute

// TakesSocket reports whether the app has a token for Socket Mode.
func (a *App) TakesSocket() bool { return a.appToken != "" }

// Listen takes requests by Socket Mode until ctx ends, and reconnects as needed. They need no
// signature, since they come over a connection that we opened with the app's token.
func (a *App) Listen(ctx context.Context, handle func(chat.Request) chat.Message, log *slog.Logger) {
	client := socketmode.New(a.api)
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		for ctx.Err() == nil {
			if err := client.RunContext(ctx); ctx.Err() == nil {
				log.Error("Slack refused Socket Mode; check chat.slack.app_token_file", "error", chat.WithoutURL(err))
			}
			retry.Sleep(ctx, refusedPause)
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-client.Events:
			switch data := event.Data.(type) {
			case *socketmode.ConnectedEvent:
				log.Info("connected to Slack by Socket Mode")
			case *slack.ConnectionErrorEvent:
				log.Warn("cannot connect to Slack", "error", chat.WithoutURL(data.ErrorObj), "retry_in", data.Backoff)
			case *socketmode.ErrorBadMessage:
				log.Warn("Slack sent a message that cannot be read")
			}
			if event.Request != nil && event.Request.EnvelopeID != "" {
				work.Go(func() {
					answer := a.answer(event, handle, log)
					if err := client.AckCtx(ctx, event.Request.EnvelopeID, answer); err != nil && ctx.Err() == nil {
						log.Warn("a request from Slack was not acknowledged", "error", err)
					}
				})
			}
		}
	}
}

// answer returns the payload of an envelope's acknowledgement, or nil.
func (a *App) answer(event socketmode.Event, handle func(chat.Request) chat.Message, log *slog.Logger) any {
	var request *chat.Request
	var err error
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		request, err = a.command(data)
	case slack.InteractionCallback:
		request, err = a.press(data)
	}
	var m chat.Message
	switch {
	case err != nil:
		log.Warn("a request from Slack was refused", "error", err)
		m.Card = m.Card.Line(card.Textf("Nothing was done: %v.", err))
	case request == nil:
		return nil
	default:
		if !event.Request.AcceptsResponsePayload {
			request.AnswerWithin = 0
		}
		m = handle(*request)
	}
	if !event.Request.AcceptsResponsePayload || event.Type != socketmode.EventTypeSlashCommand {
		return nil
	}
	return Response(m)
}
