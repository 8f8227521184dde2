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

// Why [Look] finds no connector.
var (
	ErrUnheard  = errors.New("no connector of this name is heard")
	ErrOtherKey = errors.New("the connector that runs under this name has another key")
)

// Sight is a running connector's account of its master.
type Sight struct {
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

// Look hears one status of a master's connector, and asks for the config. It takes none of its calls.
func Look(ctx context.Context, conn *wire.Conn, master string, key *seal.Key) (Sight, error) {
	heard := make(chan *status, 1)
	stop, err := wire.Listen(conn, subject(master, "status"), key, func(s status, err error) {
		news := &s
		if err != nil {
			news = nil
		}
		select {
		case heard <- news:
		default:
		}
	})
	if err != nil {
		return Sight{}, err
	}
	defer stop()
	var s *status
	select {
	case s = <-heard:
	case <-time.After(silentAfter):
		return Sight{}, ErrUnheard
	case <-ctx.Done():
		return Sight{}, ctx.Err()
	}
	if s == nil {
		return Sight{}, ErrOtherKey
	}
	known, err := wire.Call[description](ctx, conn, endpoint(master, key), opDescribe, none{})
	if err != nil {
		return Sight{}, fmt.Errorf("its connector is heard, but takes no call: %w", err)
	}
	return Sight{Health: s.Health, Stuck: s.Stuck, Config: known.Config.ForRemoteUse()}, nil
}
