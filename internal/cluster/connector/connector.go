package connector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/masterhost"
)

// flushTimeout is how long a connector that stops tries to hand over the events that it holds.
const flushTimeout = 5 * time.Second

// Options are what a connector is made of. All are required.
type Options struct {
	Name   string
	Master *masterhost.Local
	Conn   *wire.Conn
	Key    *seal.Key
	Log    *slog.Logger
}

type connector struct {
	Options
	relay     *relay
	described descriptionCache
}

// Run serves the gateways until ctx ends. Neither a master nor NATS that is down stops it.
func Run(ctx context.Context, o Options) error {
	c := &connector{Options: o, relay: newRelay(o)}
	if err := c.claimName(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	// Calls end first, since their jobs' events must still be relayed, and the relay last.
	busCtx, stopBus := context.WithCancel(context.WithoutCancel(ctx))
	relayCtx, stopRelay := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRelay()
	var bus, relay sync.WaitGroup
	relay.Go(func() { c.relay.run(relayCtx) })
	bus.Go(func() { o.Master.Run(busCtx, c.relay) })
	bus.Go(func() { c.announce(busCtx) })
	bus.Go(func() { c.watchKeys(busCtx) })
	o.Log.Info("serving the gateways", "master", o.Name)
	calls := endpoint(o.Name, o.Key)
	calls.Unreadable = sync.OnceFunc(func() {
		o.Log.Warn("a caller has another key; if no gateway is connected to this master, " +
			"put into key_file what `saltgate cluster key " + o.Name + "` prints on a gateway")
	})
	err := o.Conn.Serve(ctx, calls, c.handlers())
	stopBus()
	bus.Wait()
	c.relay.close("its connector was stopped")
	defer time.AfterFunc(flushTimeout, stopRelay).Stop()
	relay.Wait()
	return err
}

// claimName waits for NATS, and fails if another connector has the name: the two would mix their masters.
func (c *connector) claimName(ctx context.Context) error {
	for ctx.Err() == nil {
		_, err := wire.Call[description](ctx, c.Conn, endpoint(c.Name, c.Key), opDescribe, none{})
		switch {
		case err == nil, errors.Is(err, wire.ErrOtherKey):
			return fmt.Errorf("another connector serves the master %q: stop it, or give this one another name", c.Name)
		case errors.Is(err, wire.ErrNotSent) && c.Conn.Problem() == nil:
			return nil
		case c.Conn.Problem() == nil && ctx.Err() == nil:
			c.Log.Warn("cannot tell whether another connector has this name; its NATS user needs "+Subjects(c.Name), "error", err)
		}
		retry.Sleep(ctx, retryPause)
	}
	return nil
}
