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
	ticksUntilSilent  = 140 // 35 s, in which six heartbeats did not come back
)

// watch returns when the bus has gone silent, which gives no error on the
// connection. Any byte counts as life, so a master that is working through a
// backlog is left alone, and a busy bus gets no heartbeats.
func (s *session) watch(ctx context.Context) error {
	heartbeats := heartbeatSender{session: s, preferred: frame.Prefixed}
	if last := s.bus.health.get().WriteFraming; last != "" {
		heartbeats.preferred = frame.Framing(last)
	}
	defer func() { closeConn(heartbeats.conn) }()
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()
	var lastReads uint64
	for age, silence := 0, 0; ; age, silence = age+1, silence+1 {
		if s.socketReplaced() {
			return errors.New("the event bus went silent: a new master replaced its socket")
		}
		if reads := s.reads.Load(); reads != lastReads || heartbeats.forbidden {
			lastReads, silence = reads, 0
		}
		if silence >= ticksUntilSilent {
			return errors.New("the event bus went silent: heartbeats are not echoed")
		}
		if framing, found := s.writeFraming(); !found {
			heartbeats.findFraming(ctx, age)
		} else if silence > 0 && silence%ticksPerHeartbeat == 0 {
			heartbeats.send(ctx, framing)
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

// heartbeatSender fires a session's heartbeats.
type heartbeatSender struct {
	session   *session
	preferred frame.Framing
	conn      net.Conn // stays open until the next heartbeat, so that the master reads it all
	forbidden bool     // we may not fire, so silence proves nothing
}

// findFraming tries the framings in turn: the one for reading does not tell, and the
// master drops a wrong frame without an answer. It may log one, so the likely
// framing gets the first second, and later tries are spaced out.
func (h *heartbeatSender) findFraming(ctx context.Context, age int) {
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
		h.send(ctx, h.preferred)
	case h.preferred == frame.Bare:
		h.send(ctx, frame.Prefixed)
	default:
		h.send(ctx, frame.Bare)
	}
}

// send uses a new connection, as an old one could lead to the same leftover
// publisher that we are listening to.
func (h *heartbeatSender) send(ctx context.Context, framing frame.Framing) {
	s, b := h.session, h.session.bus
	closeConn(h.conn)
	h.conn = nil
	// The reactor skips events of this user, so that a rule on "*" does not answer each heartbeat.
	message, err := encodeEvent(framing, heartbeatPrefix+b.instance+"/"+string(framing), value.MapOf("user", "Reactor"))
	if err == nil {
		h.conn, err = s.write(ctx, nil, message)
	}
	problem := ""
	if err != nil {
		problem = fmt.Sprintf("cannot fire events: %s", explainBusError(err))
	}
	b.health.update(func(state *healthState) { state.fireProblem = problem })
	h.forbidden = errors.Is(err, fs.ErrPermission)
	if h.forbidden {
		s.markConnected()
	}
}

// noteHeartbeat learns the framing for writing from our first echo. Only the bus reader calls it.
func (s *session) noteHeartbeat(tag string) {
	name, ours := strings.CutPrefix(tag, heartbeatPrefix+s.bus.instance+"/")
	framing := frame.Framing(name)
	if _, found := s.writeFraming(); found || !ours || framing != frame.Bare && framing != frame.Prefixed {
		return
	}
	s.framing = framing
	close(s.framingFound)
	s.bus.health.update(func(h *healthState) { h.WriteFraming = name })
}

func (s *session) writeFraming() (frame.Framing, bool) {
	select {
	case <-s.framingFound:
		return s.framing, true
	default:
		return "", false
	}
}
