package connector

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/salt"
)

// Why [Inspect] finds no connector.
var (
	ErrNotRunning = errors.New("no connector of this name is connected")
	ErrOtherKey   = errors.New("the connector that runs under this name has another key")
)

// Report is what a running connector says of its master.
type Report struct {
	Health salt.Health
	// Stuck says why its events are not stored, if they are not.
	Stuck  string
	Config *salt.Config
}

// Subjects are all that a master's connector uses.
func Subjects(master string) string { return subject(master, ">") }

// CheckSubjects tries the rights that a connector needs, on a subject that nobody else uses.
func CheckSubjects(ctx context.Context, conn *wire.Conn, master string) error {
	return conn.CheckSubject(ctx, subject(master, "check."+rand.Text()[:8]))
}

// Inspect waits for one status of a master's connector, and asks for the config. It takes none of its calls.
func Inspect(ctx context.Context, conn *wire.Conn, master string, key *seal.Key) (Report, error) {
	received := make(chan *status, 1)
	stop, err := wire.Listen(conn, subject(master, "status"), key, func(s status, err error) {
		readable := &s
		if err != nil {
			readable = nil
		}
		select {
		case received <- readable:
		default:
		}
	})
	if err != nil {
		return Report{}, err
	}
	defer stop()
	var s *status
	select {
	case s = <-received:
	case <-time.After(silentAfter):
		return Report{}, ErrNotRunning
	case <-ctx.Done():
		return Report{}, ctx.Err()
	}
	if s == nil {
		return Report{}, ErrOtherKey
	}
	calls := endpoint(master, key)
	calls.Instance = s.Instance
	known, err := wire.Call[description](ctx, conn, calls, opDescribe, none{})
	if err != nil {
		return Report{}, fmt.Errorf("its connector is connected, but takes no call: %w", err)
	}
	return Report{Health: s.Health, Stuck: s.Stuck, Config: known.Config.ForRemoteUse()}, nil
}
