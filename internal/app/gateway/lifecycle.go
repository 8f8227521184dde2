package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"saltgate/handlers"
)

// masterPatience is how long the start waits for the master, so that a client who
// comes right after the first log line is not refused.
const masterPatience = 3 * time.Second

// own tracks jobs and reactions for as long as within runs. It stops the parts from the outside
// in: a request in flight still needs the jobs service, and that needs the bus.
func (p *parts) own(ctx context.Context, hear func(context.Context), within func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	jobsCtx, stopJobs := context.WithCancel(context.WithoutCancel(ctx))
	busCtx, stopBus := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		hear(busCtx)
		return nil
	})
	// Reactions stop with the bus, after the jobs service has told them its last.
	group.Go(func() error { return p.reactions.Run(busCtx) })
	group.Go(func() error {
		defer stopBus()
		if err := p.jobs.Run(jobsCtx); err != nil && !errors.Is(err, context.Canceled) {
			return fmt.Errorf("track jobs: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		defer stopJobs()
		if p.member == nil { // which has waited already
			p.awaitMasters(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		for _, work := range p.workers {
			defer background(ctx, work)()
		}
		return within(ctx)
	})
	return group.Wait()
}

func (p *parts) serve(ctx context.Context, server *server, ready func(url string)) error {
	return server.serve(ctx, handlers.New(p.api), func() {
		p.log.Info("listening", "url", server.url)
		if ready != nil {
			ready(server.url)
		}
	})
}

// background runs work until stop is called, even after ctx has ended. stop waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() { cancel(); running.Wait() }
}

func (p *parts) awaitMasters(ctx context.Context) {
	wait, cancel := context.WithTimeout(ctx, masterPatience)
	defer cancel()
	for _, master := range p.masters {
		for health := master.Health(); !health.BusConnected || !health.MasterAnswers; health = master.Health() {
			if wait.Err() == nil {
				time.Sleep(10 * time.Millisecond)
				continue
			}
			if ctx.Err() == nil {
				p.log.Warn(strings.TrimSpace("the master "+master.Name())+" is out of reach; serving anyway", "problem", health.Problem)
			}
			break
		}
	}
}
