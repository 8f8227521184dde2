package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// startLimit is far above the seconds that a start takes, for machines that are busy.
const startLimit = 4 * time.Minute

// awaitAnswers returns once the master and the given minions answer, or one of them exits.
func (l *Lab) awaitAnswers(ctx context.Context, minions ...*daemon) error {
	return l.awaitPings(ctx, names(minions), minions...)
}

func names(daemons []*daemon) []string {
	var list []string
	for _, d := range daemons {
		list = append(list, d.name)
	}
	return list
}

// awaitPings returns once the minions with these ids answer, or the master or a needed daemon exits.
func (l *Lab) awaitPings(ctx context.Context, ids []string, needed ...*daemon) error {
	ctx, cancelTimer := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("no answer in %s", startLimit))
	defer cancelTimer()
	watched, cancel := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel(nil)

	daemons := append([]*daemon{l.master}, needed...)
	for _, d := range daemons {
		watchers.Go(func() {
			select {
			case <-d.run.exited:
				cancel(fmt.Errorf("%s exited", d.name))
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
	return fmt.Errorf("wait for Salt: %w\n%s%s", err, lastLines(string(output), 5), lastWords(daemons))
}

func lastWords(daemons []*daemon) string {
	var words strings.Builder
	for _, d := range daemons {
		if printed, _ := os.ReadFile(d.outputFile()); len(printed) > 0 {
			fmt.Fprintf(&words, "\n%s printed:\n%s", d.name, lastLines(string(printed), 15))
		}
	}
	return words.String()
}
