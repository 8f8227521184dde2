package channel

import (
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
)

// metrics are the pool's figures for /metrics. docs/operations.md describes them.
type metrics struct {
	metric.Set
	requests  metric.Family[prometheus.Counter]
	durations metric.Family[prometheus.Observer]
}

func newMetrics(p *Pool) *metrics {
	m, lane := &metrics{}, metric.Label{Name: "lane"}
	for _, l := range lanes {
		lane.Values = append(lane.Values, l.name)
	}
	m.requests = m.Counters("master_requests_total", "Requests for the master, by what became of them.",
		lane, metric.By("outcome", "answered", "busy", "unreachable", "unconfirmed", "invalid"))
	m.durations = m.Histograms("master_request_duration_seconds",
		"Time that the master took to answer, without the wait for a connection.", metric.Quick, lane)
	waiting := func(name string) float64 { return float64(p.queues[slices.Index(lane.Values, name)].Waiting()) }
	m.ReadEach(prometheus.GaugeValue, "master_requests_waiting", "Requests that wait for a connection to the master.", lane, waiting)
	return m
}

// Metrics returns the figures of the pool's requests.
func (p *Pool) Metrics() prometheus.Collector { return p.metrics.Set }

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "answered"
	case errors.Is(err, ErrBusy):
		return "busy"
	case errors.Is(err, ErrUnreachable):
		return "unreachable"
	case errors.Is(err, ErrInvalid):
		return "invalid"
	}
	return "unconfirmed"
}
