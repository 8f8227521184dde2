package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"saltgate/internal/lab/process"
)

// startLimit is far above the seconds that a start takes, for machines that are busy.
const startLimit = 4 * time.Minute

func withStartLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer in %s", startLimit))
}

// awaitAnswers returns once the master and the given minions answer, or one of them exits.
func (l *Lab) awaitAnswers(ctx context.Context, minions ...*daemon) error {
	return l.awaitPings(ctx, names(minions), minions...)
}

func names(daemons []*daemon) []string {
	var list []string
	for _, d := range daemons {
		list = append(list, d.Name())
	}
	return list
}

// awaitPings returns once the minions with these ids answer, or the master or a needed daemon exits.
func (l *Lab) awaitPings(ctx context.Context, ids []string, needed ...*daemon) error {
	ctx, cancelTimer := withStartLimit(ctx)
	defer cancelTimer()
	watched, cancel := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel(nil)

	daemons := append([]*daemon{l.master}, needed...)
	for _, d := range daemons {
		watchers.Go(func() {
			select {
			case <-d.Exited():
				cancel(fmt.Errorf("%s exited", d.Name()))
			case <-watched.Done():
			}
		})
	}
	args := []string{filepath.Join(l.dir, "python", "ready.py"), filepath.Join(l.ConfigDir(), "master")}
	output, err := l.command(watched, l.mark(0), "python", append(args, ids...)...).CombinedOutput()
	if err == nil {
		return nil
	}
	if cause := context.Cause(watched); errors.Is(cause, context.Canceled) {
		return cause
	} else if cause != nil {
		err = cause
	}
	return fmt.Errorf("wait for Salt: %w\n%s%s", err, process.LastLines(string(output), 5), lastOutput(daemons))
}

func lastOutput(daemons []*daemon) string {
	var words strings.Builder
	for _, d := range daemons {
		if printed := d.Log(); printed != "" {
			fmt.Fprintf(&words, "\n%s printed:\n%s", d.Name(), process.LastLines(printed, 15))
		}
	}
	return words.String()
}
