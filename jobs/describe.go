package jobs

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"saltgate/internal/base/value"
	"saltgate/internal/base/waitqueue"
)

const (
	// describeWait is long because a minion loads every module it has to answer sys.*.
	describeWait    = 20 * time.Second
	describedFor    = 10 * time.Minute
	maxDescriptions = 512
	describersAsked = 2
	// Any user can ask these questions, so few are out at once, which leaves probes their share.
	describesAtOnce, describeQueue = 4, 1000
)

// descriptions caches what Salt has said of its functions.
type descriptions struct {
	turns   *waitqueue.Queue
	flights singleflight.Group

	mu    sync.Mutex // guards the rest
	known map[string]any
	since time.Time
}

func newDescriptions() *descriptions {
	return &descriptions{turns: waitqueue.New(describesAtOnce, describeQueue, describeWait)}
}

func (d *descriptions) cached(key string) (known any, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.since) > describedFor || len(d.known) > maxDescriptions {
		d.known, d.since = map[string]any{}, time.Now()
	}
	known, ok = d.known[key]
	return known, ok
}

// get shares one fetch among all who ask the same source the same. It goes on, and keeps
// its turn, if they leave. It fails with [waitqueue.ErrBusy] if too many wait.
func (d *descriptions) get(ctx context.Context, key, source string, fetch func(context.Context) (any, error)) (any, error) {
	if known, ok := d.cached(key); ok {
		return known, nil
	}
	flight := d.flights.DoChan(key+source, func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		if err := d.turns.Enter(ctx); err != nil {
			return nil, err
		}
		defer d.turns.Leave()
		if known, ok := d.cached(key); ok {
			return known, nil
		}
		fetched, err := fetch(ctx)
		if m, isMap := fetched.(value.Map); err == nil && (!isMap || len(m) > 0) { // a missing function may be synced next
			d.mu.Lock()
			defer d.mu.Unlock()
			d.known[key] = fetched
		}
		return fetched, err
	})
	select {
	case result := <-flight:
		return result.Val, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// describe asks some of the minions a question about functions, and returns the first answer.
func (s *Service) describe(ctx context.Context, l *link, minions []string, function string, args ...any) (any, error) {
	key := string(value.JSON([]any{l.name, function, args}))
	if known, ok := s.described.cached(key); ok {
		return known, nil
	}
	// Those heard from lately are the likeliest to answer.
	minions = slices.SortedStableFunc(slices.Values(minions), func(a, b string) int { return s.Sighting(b).LastSeen.Compare(s.Sighting(a).LastSeen) })
	minions = minions[:min(len(minions), describersAsked)]
	return s.described.get(ctx, key, fmt.Sprintf("%q", minions), func(ctx context.Context) (any, error) {
		if !s.leads() {
			described, err := s.leader.describe(ctx, handedQuestion{l.name, function, minions, args})
			return append(described, nil)[0], err
		}
		answers := make(chan *answer, len(minions))
		s.inbox.post(func(t *tracker) {
			for _, id := range minions {
				l.prober.add(question{function: function, args: args, priority: urgent, patience: describeWait}, id, waiter{answer: func(a *answer) { answers <- a }})
			}
			t.sendProbes(l, time.Now())
		})
		for range minions {
			select {
			case a := <-answers:
				if a != nil && a.failure == "" {
					return a.value, nil
				}
			case <-s.stalled():
				return nil, ErrStorage
			case <-s.stopped:
				return nil, ErrStopped
			}
		}
		return nil, fmt.Errorf("%w %s", ErrNoAnswer, function)
	})
}
