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

var errNameTaken = errors.New("another connector serves the master")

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
	ctx, yield := context.WithCancelCause(ctx)
	defer yield(nil)
	stopWatching, err := c.claimName(ctx, yield)
	if err != nil || ctx.Err() != nil {
		return err
	}
	defer stopWatching()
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
	calls.Instance = c.relay.instance
	calls.Unreadable = sync.OnceFunc(func() {
		o.Log.Warn("a caller has another key; if no gateway is connected to this master, " +
			"put into key_file what `saltgate cluster key " + o.Name + "` prints on a gateway")
	})
	err = o.Conn.Serve(ctx, calls, c.handlers())
	stopBus()
	bus.Wait()
	c.relay.close("its connector was stopped")
	defer time.AfterFunc(flushTimeout, stopRelay).Stop()
	relay.Wait()
	if cause := context.Cause(ctx); errors.Is(cause, errNameTaken) {
		return cause
	}
	return err
}

// claimName waits for NATS, and fails if another connector has the name: the two would mix their masters.
// If it cannot be sure, it calls yield should the other one show itself before stop is called.
func (c *connector) claimName(ctx context.Context, yield func(error)) (stop func(), err error) {
	taken := fmt.Errorf("%w %q: stop it, or give this one another name", errNameTaken, c.Name)
	var outage retry.Outage
	for ctx.Err() == nil {
		_, err := wire.Call[description](ctx, c.Conn, endpoint(c.Name, c.Key), opDescribe, none{})
		switch {
		case err == nil, errors.Is(err, wire.ErrOtherKey):
			return nil, taken
		case errors.Is(err, wire.ErrNobody):
			return func() {}, nil
		case c.Conn.Problem() != nil || ctx.Err() != nil:
		default:
			// What listens and does not answer may be a `nats sub`, a dead connection, or a frozen connector.
			err := c.checkSubjects(ctx)
			if err == nil {
				return wire.Listen(c.Conn, subject(c.Name, "status"), c.Key, func(s status, _ error) {
					if s.Instance != c.relay.instance {
						yield(taken)
					}
				})
			}
			if outage.Began(err) {
				c.Log.Warn("cannot tell whether another connector has this name; its NATS user needs "+Subjects(c.Name), "error", err)
			}
		}
		retry.Sleep(ctx, retryPause)
	}
	return func() {}, nil
}

func (c *connector) checkSubjects(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, silentAfter)
	defer cancel()
	return CheckSubjects(ctx, c.Conn, c.Name)
}
