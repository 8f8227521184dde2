package salt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/frame"
)

const (
	heartbeatPrefix = "saltgate/heartbeat/"

	watchTick = 250 * time.Millisecond
	// Silence is counted in ticks, so that a pause of our own is not blamed on the master.
	ticksPerHeartbeat = 20
	ticksUntilDeaf    = 140 // 35 s, in which six heartbeats went unheard
)

// watch returns when the bus has gone deaf, which gives no error on the
// connection. Any byte counts as life, so a master that is working through a
// backlog is left alone, and a lively bus gets no heartbeats.
func (s *session) watch(ctx context.Context) error {
	pulse := pulse{session: s, preferred: frame.Prefixed}
	if last := s.master.Health().WriteFraming; last != "" {
		pulse.preferred = frame.Framing(last)
	}
	defer func() { closeConn(pulse.conn) }()
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()
	var lastReads uint64
	for age, silence := 0, 0; ; age, silence = age+1, silence+1 {
		if s.socketReplaced() {
			return errors.New("the event bus went deaf: a new master replaced its socket")
		}
		if reads := s.reads.Load(); reads != lastReads || pulse.forbidden {
			lastReads, silence = reads, 0
		}
		if silence >= ticksUntilDeaf {
			return errors.New("the event bus went deaf: heartbeats are not echoed")
		}
		if framing, found := s.writeFraming(); !found {
			pulse.search(ctx, age)
		} else if silence > 0 && silence%ticksPerHeartbeat == 0 {
			pulse.beat(ctx, framing)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
	}
}

// socketReplaced catches a publisher that outlived its master and keeps us connected to nothing.
func (s *session) socketReplaced() bool {
	if s.socket == nil {
		return false
	}
	_, address := s.config.BusAddress()
	now, err := os.Stat(address)
	return err == nil && !os.SameFile(s.socket, now)
}

// pulse fires a session's heartbeats.
type pulse struct {
	session   *session
	preferred frame.Framing
	conn      net.Conn // stays open until the next beat, so that the master reads it all
	forbidden bool     // we may not fire, so silence proves nothing
}

// search tries the framings in turn: the one for reading does not tell, and the
// master drops a wrong frame without an answer. It may log one, so the likely
// framing gets the first second, and later tries are spaced out.
func (p *pulse) search(ctx context.Context, age int) {
	const eagerTicks, ticksPerTurn = 2 * ticksPerHeartbeat, 4
	turn := age / ticksPerTurn
	if age >= eagerTicks {
		if age%ticksPerHeartbeat != 0 {
			return
		}
		turn = age / ticksPerHeartbeat
	} else if age >= ticksPerTurn && age%ticksPerTurn != 0 {
		return
	}
	switch {
	case turn%2 == 0:
		p.beat(ctx, p.preferred)
	case p.preferred == frame.Bare:
		p.beat(ctx, frame.Prefixed)
	default:
		p.beat(ctx, frame.Bare)
	}
}

// beat uses a new connection, as an old one could lead to the same leftover
// publisher that we are listening to.
func (p *pulse) beat(ctx context.Context, framing frame.Framing) {
	s, m := p.session, p.session.master
	closeConn(p.conn)
	p.conn = nil
	// The reactor skips events of this user, so that a rule on "*" does not answer each heartbeat.
	message, err := encodeEvent(framing, heartbeatPrefix+m.instance+"/"+string(framing), value.MapOf("user", "Reactor"))
	if err == nil {
		p.conn, err = s.write(ctx, nil, message)
	}
	problem := ""
	if err != nil {
		problem = fmt.Sprintf("cannot fire events: %s", explainBusError(err))
	}
	m.health.update(func(h *healthState) { h.fireProblem = problem })
	if p.forbidden = errors.Is(err, fs.ErrPermission); p.forbidden {
		s.connected()
	}
}

// noteHeartbeat learns the framing for writing from our first echo. Only the bus reader calls it.
func (s *session) noteHeartbeat(tag string) {
	name, ours := strings.CutPrefix(tag, heartbeatPrefix+s.master.instance+"/")
	framing := frame.Framing(name)
	if _, found := s.writeFraming(); found || !ours || framing != frame.Bare && framing != frame.Prefixed {
		return
	}
	s.framing = framing
	close(s.framingFound)
	s.master.health.update(func(h *healthState) { h.WriteFraming = name })
}

func (s *session) writeFraming() (frame.Framing, bool) {
	select {
	case <-s.framingFound:
		return s.framing, true
	default:
		return "", false
	}
}
