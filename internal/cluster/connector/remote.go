package connector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"saltgate/internal/base/retry"
	"saltgate/internal/base/seal"
	"saltgate/internal/base/value"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/features/reactor"
	"saltgate/internal/salt"
)

// silentAfter is how long a connector may go without a status.
const silentAfter = 5 * statusEvery

// Store keeps each master's sealed description, for a gateway that starts while it is away.
type Store interface {
	SaveMaster(ctx context.Context, name string, sealed []byte) error
	// Master returns nil for one that has never connected.
	Master(ctx context.Context, name string) ([]byte, error)
}

// RemoteOptions are what a [Remote] is made of. Key is that of the master's connector.
type RemoteOptions struct {
	Name  string
	Conn  *wire.Conn
	Key   *seal.Key
	Bus   wire.Stream
	Store Store
	// CheckLease is that of the link to the leader. It comes before each call that starts a job,
	// fires an event or signals a process.
	CheckLease func(context.Context) error
	Log        *slog.Logger
}

// Remote is a master behind a connector. [salt.Master] documents most of its methods.
// It is safe for concurrent use, and knows the master while [Remote.Watch] is active.
type Remote struct {
	options RemoteOptions
	config  atomic.Pointer[salt.Config]
	changed chan struct{} // holds a token while the description is out of date
	bus     follower

	mu       sync.Mutex // guards the rest
	status   status
	statusAt time.Time
	// clockAhead is how far the master's clock is ahead of ours. It is 0 if delays can explain the difference.
	clockAhead time.Duration
	keyError   error // of the last status that could not be read
	known      description
	saved      string // the revision that the store has
	lastKeys   salt.Keys
}

// NewRemote returns the master as it was last described. Until it has been, it grants nothing.
func NewRemote(ctx context.Context, o RemoteOptions) (*Remote, error) {
	o.Log = o.Log.With("master", o.Name)
	r := &Remote{options: o, changed: make(chan struct{}, 1)}
	r.status.Reactor = reactor.State{
		Mode: reactor.None, Reason: "The master's connector has not connected yet.", Rules: []reactor.Rule{},
	}
	r.config.Store(&salt.Config{Placeholder: true})
	sealed, err := o.Store.Master(ctx, o.Name)
	if err != nil || sealed == nil {
		return r, err
	}
	var known description
	packed, err := o.Key.Unseal(sealed, opDescribe)
	if err == nil {
		err = wire.Unpack(packed, &known)
	}
	if err != nil {
		return nil, fmt.Errorf("read what is known of the master %s: %w", o.Name, err)
	}
	r.setDescription(known)
	r.saved = known.Revision
	return r, nil
}

// Name is the master's in the cluster.
func (r *Remote) Name() string { return r.options.Name }

// Config is empty for a master that has never connected.
func (r *Remote) Config() *salt.Config { return r.config.Load() }

// HasJobCache is true while the config is unknown: a read of the cache that fails is better than a verdict without one.
func (r *Remote) HasJobCache() bool {
	config := r.Config()
	return config.JobCache || config.ExtJobCache != "" || !r.Config().Known()
}

// Watch receives the connector's statuses until ctx ends.
func (r *Remote) Watch(ctx context.Context) {
	stop, err := wire.Listen(r.options.Conn, subject(r.Name(), "status"), r.options.Key, r.handleStatus)
	if err != nil { // only on a connection that has been closed
		r.options.Log.Error("cannot listen to the connector", "error", err)
		return
	}
	defer stop()
	var outage retry.Outage
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.changed:
			err := r.refresh(ctx) // the next status asks again if this fails
			if outage.Began(err) && ctx.Err() == nil && !errors.Is(err, wire.ErrOtherKey) {
				r.options.Log.Warn("cannot learn the master's config", "error", err)
			}
		}
	}
}

func (r *Remote) handleStatus(s status, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		if r.keyError == nil {
			r.options.Log.Warn("a connector has another key; make its key with `saltgate cluster key " + r.Name() + "`")
		}
		r.keyError = err
		r.requestRefresh() // which fails, and so tells the connector too
		return
	}
	if s.Reactor.Rules == nil {
		s.Reactor.Rules = []reactor.Rule{}
	}
	r.status, r.statusAt, r.keyError = s, time.Now(), nil
	r.clockAhead = 0
	if ahead := s.Now.Sub(r.statusAt); !s.Now.IsZero() && ahead.Abs() >= wire.LateAfter {
		r.clockAhead = ahead
	}
	if s.Revision != r.saved {
		r.requestRefresh()
	}
}

func (r *Remote) requestRefresh() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *Remote) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	known, err := wire.Call[description](ctx, r.options.Conn, r.endpoint(), opDescribe, none{})
	if err != nil {
		return err
	}
	r.setDescription(known)
	packed, err := wire.Pack(known)
	if err != nil {
		return err
	}
	if err := r.options.Store.SaveMaster(ctx, r.Name(), r.options.Key.Seal(packed, opDescribe)); err != nil {
		return fmt.Errorf("store it: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.saved = known.Revision
	return nil
}

// setDescription keeps the config's pointer unless it has changed, since rights are compiled for each.
func (r *Remote) setDescription(known description) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.Config().Known() || !reflect.DeepEqual(known.Config, r.known.Config) {
		r.config.Store(known.Config.ForRemoteUse())
	}
	r.known, r.lastKeys = known, known.Keys
}

// unreachable says why the connector cannot be asked, or is nil.
func (r *Remote) unreachable() error {
	if err := r.options.Conn.Problem(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	heard, clockErr := time.Since(r.statusAt) < silentAfter, wire.CheckClocks(r.clockAhead)
	switch {
	case heard && clockErr != nil:
		return fmt.Errorf("its connector and this gateway cannot work together: %w", clockErr)
	case heard && r.Config().Known():
		return nil
	case r.keyError != nil:
		return errors.New("its connector has another key")
	case r.statusAt.IsZero() || !r.Config().Known():
		return errors.New("its connector has not connected")
	}
	return fmt.Errorf("its connector has been silent since %s", r.statusAt.UTC().Format(time.RFC3339))
}

func (r *Remote) lastStatus() status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// endpoint is that of the connector that was last heard.
func (r *Remote) endpoint() wire.Endpoint {
	e := endpoint(r.Name(), r.options.Key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keyError == nil { // or the call must reach the one with the wrong key, which then logs that
		e.Instance = r.status.Instance
	}
	return e
}

// ClockAhead is how far the master's clock is ahead of this machine's, if the cluster allows that much.
func (r *Remote) ClockAhead() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if wire.CheckClocks(r.clockAhead) != nil {
		return 0
	}
	return r.clockAhead
}

// heardAt is when the last status came, or zero.
func (r *Remote) heardAt() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.statusAt
}

// Health is what the connector last said, unless that is too long ago.
func (r *Remote) Health() salt.Health {
	s := r.lastStatus()
	if err := r.unreachable(); err != nil {
		s.Health.BusConnected, s.Health.MasterAnswers, s.Health.Problem = false, false, err.Error()
	} else if s.Stuck != "" {
		s.Health.BusConnected, s.Health.Problem = false, "its connector cannot pass events on: "+s.Stuck
	}
	return s.Health
}

// ReactorState implements [reactor.Files].
func (r *Remote) ReactorState() reactor.State { return r.lastStatus().Reactor }

// ReactorCuts implements [reactor.Files].
func (r *Remote) ReactorCuts() value.Map { return r.lastStatus().Cuts }

// ReactorKey implements [reactor.Files].
func (r *Remote) ReactorKey() ([]byte, error) {
	if key := r.lastStatus().Key; key != nil {
		return key, nil
	}
	return nil, errors.New("the connector has found no key of the traced engine")
}
