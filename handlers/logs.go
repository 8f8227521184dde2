package handlers

import (
	"context"
	"log/slog"
)

// WithRequestIDs returns a logger that adds the request's id to each line that is logged
// with the context of a request, in whatever package.
func WithRequestIDs(log *slog.Logger) *slog.Logger { return slog.New(requestIDs{log.Handler()}) }

type requestIDs struct{ slog.Handler }

func (h requestIDs) Handle(ctx context.Context, record slog.Record) error {
	if w, ok := ctx.Value(witnessKey{}).(*witness); ok {
		named := false
		record.Attrs(func(a slog.Attr) bool { named = a.Key == "request"; return !named })
		if !named {
			record = record.Clone()
			record.AddAttrs(slog.String("request", w.call.id))
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h requestIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestIDs{h.Handler.WithAttrs(attrs)}
}

func (h requestIDs) WithGroup(name string) slog.Handler { return requestIDs{h.Handler.WithGroup(name)} }
