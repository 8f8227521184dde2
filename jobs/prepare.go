package jobs

import (
	"context"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const (
	// keywordMarker marks the map that carries keyword arguments on the wire.
	keywordMarker = "__kwarg__"
	findJob       = "saltutil.find_job"
)

// prepared is what goes to the master, less the credentials. A runner or wheel has no target.
type prepared struct {
	salt.Publication
	flat bool // see [salt.Call]
}

func (s *Service) prepare(ctx context.Context, l *leg, metadata value.Map, stepsJID string) (prepared, error) {
	r := l.request
	p := prepared{Publication: salt.Publication{Function: r.Function, Args: r.Args, Kwargs: r.Kwargs}}
	if r.Verbatim != nil {
		p.flat, p.Several, p.Options = r.Verbatim.Flat, r.Verbatim.Several, r.Verbatim.Options
	}
	if r.Client != ClientLocal {
		if stepsJID != "" {
			p.Kwargs = p.Kwargs.With(orchestrationJID, stepsJID)
		}
		return p, nil
	}
	p.Target, p.TargetList, p.TargetType = r.Target.Expression, r.Target.List, r.TargetType
	if err := s.protectArguments(ctx, l, &p.Publication); err != nil {
		return p, err
	}
	options := value.MapOf("progress", r.Progress == nil || *r.Progress, "stall_after", time.Duration(r.StallAfter).Seconds())
	if s.needsStateEvents(ctx, l) {
		p.Kwargs = p.Kwargs.With("state_events", true)
		options = options.With("own_state_events", true)
	}
	if r.OnTimeout == OnTimeoutKill {
		// A little after ours, so that the minion acts only when the gateway cannot.
		options = options.With("kill_after", time.Duration(r.Timeout).Seconds()+2)
	}
	if limit, ok := l.Config().Raw.Int("max_event_size"); ok {
		options = options.With("event_limit", limit)
	}
	p.Metadata = beside(p.Options.Get("metadata"), metadata)
	p.ExecutorOpts = beside(p.Options.Get("executor_opts"), value.MapOf(metadataKey, options))
	// The start event shows whether a job that never returns had begun. A ping has
	// nothing to show but its return, and is not made to pay for one.
	p.StartEvent = r.Function != "test.ping"
	return p, nil
}

// beside adds our entry to the caller's map. Anything but a map has no room for it, and is sent alone.
func beside(theirs any, ours value.Map) value.Map {
	m, isMap := theirs.(value.Map)
	if theirs != nil && !isMap {
		return nil
	}
	return append(m.Without(metadataKey), ours...)
}

// needsStateEvents reports whether to ask Salt for its own progress events, which
// cost a stock minion about 50 ms a state. Only these three functions take the keyword.
func (s *Service) needsStateEvents(ctx context.Context, l *leg) bool {
	r := l.request
	if !slices.Contains([]string{"state.apply", "state.sls", "state.highstate"}, r.Function) || r.Kwargs.Has("state_events") || r.Verbatim != nil {
		return false
	}
	if r.Progress != nil {
		return *r.Progress
	}
	minions, err := l.mayMatch(ctx)
	stock := 0
	for _, id := range minions {
		if s.Sighting(id).Companion == "" {
			stock++
		}
	}
	return err == nil && stock <= s.Settings.ProgressLimit
}

// newJID makes a jid of Salt's form.
func newJID() string {
	return strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1)
}
