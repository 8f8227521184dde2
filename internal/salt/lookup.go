package salt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
)

const (
	lookupStartTimeout = 20 * time.Second
	lookupTimeout      = 2 * time.Minute
)

// lookups runs functions on the master for Saltgate's own needs, hidden from the Listener.
type lookups struct {
	bus      *eventBus
	requests *requestChannel
}

// Lookup runs a runner with the master's key and waits for its return, which is
// masked and trimmed like any event. The Listener sees none of its events.
func (l *lookups) Lookup(ctx context.Context, function string, kwargs value.Map) (any, error) {
	s, health := l.bus.session.Load(), l.bus.health.get()
	if s == nil || !health.BusConnected {
		return nil, fmt.Errorf("runner %s: %w: %s", function, ErrUnreachable, health.Problem)
	}
	events := make(chan Event, 2)
	_, err := l.requests.runner(ctx, Call{Credentials: Credentials{User: ownUser}, Function: function, Kwargs: kwargs}, events)
	var result any
	if err == nil {
		result, err = awaitReturn(ctx, events, s.ended)
	}
	if err != nil {
		return nil, fmt.Errorf("runner %s: %w", function, err)
	}
	return result, nil
}

func awaitReturn(ctx context.Context, events <-chan Event, busEnded <-chan struct{}) (any, error) {
	timeout := time.NewTimer(lookupStartTimeout)
	defer timeout.Stop()
	reason := "it never started, which is how 3008 treats an unknown function"
	for {
		select {
		case event := <-events:
			if ParseTag(event.Tag).Kind == "ret" {
				return outcome(event.Data.Get("return"), event.Data.Bool("success"))
			}
			reason = "it did not return in time"
			timeout.Reset(lookupTimeout)
		case <-timeout.C:
			return nil, fmt.Errorf("%w: %s", ErrUnconfirmed, reason)
		case <-busEnded:
			return nil, fmt.Errorf("%w: the event bus closed", ErrUnconfirmed)
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrUnconfirmed, ctx.Err())
		}
	}
}

func outcome(result any, success bool) (any, error) {
	text, _ := result.(string)
	text = strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(text, "Passed invalid arguments"): // Salt calls this a success
		firstLine, _, _ := strings.Cut(text, "\n")
		return nil, fmt.Errorf("%w: %s", ErrInvalid, firstLine)
	case success:
		return result, nil
	case text == "":
		return nil, errors.New("it failed")
	}
	return nil, fmt.Errorf("it failed: %s", text[strings.LastIndexByte(text, '\n')+1:]) // a traceback ends in its cause
}

// ownWheel is [Master.Lookup] for a wheel function.
func (l *lookups) ownWheel(ctx context.Context, function string, kwargs value.Map) (any, error) {
	reply, err := l.requests.wheel(ctx, Call{Credentials: Credentials{User: ownUser}, Function: function, Kwargs: kwargs}, make(chan Event))
	var result any
	if err == nil {
		result, err = outcome(reply.Return, reply.Success)
	}
	if err != nil {
		return nil, fmt.Errorf("wheel %s: %w", function, err)
	}
	return result, nil
}

// Connected lists, sorted, the minions that have a connection to the master.
// Salt matches addresses to cached grains for this, so NAT misleads it.
func (l *lookups) Connected(ctx context.Context) ([]string, error) {
	result, err := l.ownWheel(ctx, "minions.connected", nil)
	ids := textList(result)
	slices.Sort(ids)
	return ids, err
}
