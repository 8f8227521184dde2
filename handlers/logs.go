package handlers

import (
	"context"
	"log/slog"
)

// WithRequestIDs returns a logger that adds the request's id to each line that is logged
// with the context of a request, in whatever package.
func WithRequestIDs(log *slog.Logger) *slog.Logger { return slog.New(requestIDs{log.Handler()}) }

// callKey finds the [call] in the context of a request.
type callKey struct{}

type requestIDs struct{ slog.Handler }

func (h requestIDs) Handle(ctx context.Context, record slog.Record) error {
	if c, ok := ctx.Value(callKey{}).(*call); ok && !hasRequestID(record) {
		record = record.Clone()
		record.AddAttrs(slog.String("request", c.id))
	}
	return h.Handler.Handle(ctx, record)
}

func hasRequestID(record slog.Record) bool {
	for attribute := range record.Attrs {
		if attribute.Key == "request" {
			return true
		}
	}
	return false
}

func (h requestIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestIDs{h.Handler.WithAttrs(attrs)}
}

func (h requestIDs) WithGroup(name string) slog.Handler { return requestIDs{h.Handler.WithGroup(name)} }
