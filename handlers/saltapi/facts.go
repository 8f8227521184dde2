package saltapi

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"saltgate/internal/value"
)

const (
	// factLife bounds how long a changed runner keeps its old parameters, short of a restart of the master.
	factLife = time.Hour
	// missPause spaces the looks for a runner that was not there, and may have been synced since.
	missPause = 10 * time.Second
)

// facts are what salt-api knows by importing Salt, and we must ask the master for. That takes
// seconds, so the answers are kept.
type facts struct {
	master Master
	asking singleflight.Group

	mu    sync.Mutex // guards known
	known map[string]fact
}

type fact struct {
	value      any
	at         time.Time
	reconnects uint64 // of the bus: the master may have been upgraded at any later one
}

// get returns what an execution function says on the master, unless it has within maxAge.
func (f *facts) get(ctx context.Context, function string, maxAge time.Duration) (any, error) {
	reconnects := f.master.Health().Reconnects
	f.mu.Lock()
	known, ok := f.known[function]
	f.mu.Unlock()
	if ok && time.Since(known.at) < maxAge && known.reconnects == reconnects {
		return known.value, nil
	}
	answer, err, _ := f.asking.Do(function, func() (any, error) {
		answer, err := f.master.Lookup(context.WithoutCancel(ctx), "salt.cmd", value.MapOf("fun", function))
		if err != nil {
			return nil, err
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.known == nil {
			f.known = map[string]fact{}
		}
		f.known[function] = fact{answer, time.Now(), reconnects}
		return answer, nil
	})
	return answer, err
}

// release returns the master's major version, such as 3006.
func (f *facts) release(ctx context.Context) (int, error) {
	answer, err := f.get(ctx, "test.version", factLife)
	if err != nil {
		return 0, err
	}
	major, _, _ := strings.Cut(fmt.Sprint(answer), ".")
	return strconv.Atoi(major)
}

// runner returns a function's args and kwargs as sys.runner_argspec gives them, or nil if there is none such.
func (f *facts) runner(ctx context.Context, function string) (value.Map, error) {
	for _, maxAge := range []time.Duration{factLife, missPause} {
		answer, err := f.get(ctx, "sys.runner_argspec", maxAge)
		specs, _ := answer.(value.Map)
		switch {
		case err != nil:
			return nil, err
		case len(specs) == 0:
			return nil, errors.New("the master listed no runners")
		case specs.Has(function):
			return specs.Map(function), nil
		}
	}
	return nil, nil
}
