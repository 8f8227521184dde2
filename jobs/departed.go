package jobs

import (
	"context"
	"syscall"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/masterproc"
)

// departed is the [Master] of a stored job that the config no longer lists. It is out of reach for good.
type departed struct{ name string }

func (d departed) Name() string                  { return d.name }
func (departed) Health() salt.Health             { return salt.Health{Problem: "it is no longer in the config"} }
func (departed) Config() *salt.Config            { return &salt.Config{Placeholder: true} }
func (departed) Grains(string) (value.Map, bool) { return nil, false }
func (departed) HasJobCache() bool               { return false }

func (departed) Publish(context.Context, salt.Publication) (salt.Published, error) {
	return salt.Published{}, salt.ErrUnreachable
}

func (departed) Runner(context.Context, salt.Call) (string, error) {
	return "", salt.ErrUnreachable
}

func (departed) Wheel(context.Context, salt.Call) (salt.WheelResult, error) {
	return salt.WheelResult{}, salt.ErrUnreachable
}

func (departed) Lookup(context.Context, string, value.Map) (any, error) {
	return nil, salt.ErrUnreachable
}

func (departed) Keys(context.Context) (salt.Keys, error) {
	return salt.Keys{}, salt.ErrUnreachable
}

func (departed) CachedReturns(context.Context, string, []string) (map[string]salt.Return, error) {
	return nil, salt.ErrUnreachable
}

func (departed) FindMarked(context.Context, time.Time, Mark) (salt.Published, bool, error) {
	return salt.Published{}, false, salt.ErrUnreachable
}

func (departed) FindMissed(context.Context, Gap) ([]salt.CachedJob, error) {
	return nil, salt.ErrUnreachable
}

func (departed) FindRunner(context.Context, string, int) (masterproc.Found, error) {
	return masterproc.Found{}, salt.ErrUnreachable
}

func (departed) StillAlive(context.Context, []masterproc.Process) ([]masterproc.Process, error) {
	return nil, salt.ErrUnreachable
}

func (departed) ProcessTree(context.Context, masterproc.Process) ([]masterproc.Process, error) {
	return nil, salt.ErrUnreachable
}

func (departed) SignalAll(context.Context, []masterproc.Process, syscall.Signal) error {
	return salt.ErrUnreachable
}
