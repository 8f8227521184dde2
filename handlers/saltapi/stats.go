package saltapi

import (
	"net/http"
	"sync/atomic"
	"time"

	"saltgate/internal/base/value"
)

// stats counts the requests to salt-api's routes.
type stats struct {
	version        string
	start          time.Time
	current, total atomic.Int64
	nanoseconds    atomic.Int64
}

func (s *stats) begin() (end func()) {
	start := time.Now()
	s.current.Add(1)
	s.total.Add(1)
	return func() {
		s.current.Add(-1)
		s.nanoseconds.Add(int64(time.Since(start)))
	}
}

// get serves those of CherryPy's figures that mean something here. /metrics has far more.
func (s *stats) get(c *call) error {
	now := time.Now()
	uptime, total := now.Sub(s.start).Seconds(), s.total.Load()
	return c.reply(http.StatusOK, value.MapOf("CherryPy Applications", value.MapOf(
		"Enabled", true, "Server Version", "Saltgate "+s.version,
		"Start Time", epoch(s.start), "Current Time", epoch(now), "Uptime", uptime,
		"Current Requests", s.current.Load(), "Total Requests", total, "Requests/Second", float64(total)/uptime,
		"Total Time", time.Duration(s.nanoseconds.Load()).Seconds(), "Requests", value.Map{},
	)))
}

func epoch(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
