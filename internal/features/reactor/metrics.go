package reactor

import (
	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
	"saltgate/internal/rules/diagnose"
)

// metrics are the service's figures for /metrics. docs/operations.md describes them.
type metrics struct {
	metric.Set
	reactions, causes metric.Family[prometheus.Counter]
}

func newMetrics() *metrics {
	m := &metrics{}
	m.reactions = m.Counters("reactions_ended_total", "Reactions that have ended.",
		metric.By("status", diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown, NothingToDo))
	m.causes = m.Counters("reaction_causes_total", "Reactions that ended with a cause.", metric.By("cause", diagnose.ErrorCodes()...))
	return m
}

// Metrics returns the figures of reactions.
func (s *Service) Metrics() prometheus.Collector { return s.metrics.Set }

// countEnded counts a reaction that has just ended, and each of its causes once.
func (m *metrics) countEnded(r *Record) {
	m.reactions.With(string(r.Status)).Inc()
	var found []*diagnose.Finding
	for _, rule := range r.Rules {
		found = append(found, rule.Error)
	}
	for _, call := range r.Calls {
		found = append(found, call.Error)
	}
	if r.Lost != nil {
		found = append(found, r.Lost.Error)
	}
	counted := map[diagnose.Code]bool{}
	for _, f := range found {
		if f != nil && !counted[f.Code] {
			counted[f.Code] = true
			m.causes.With(string(f.Code)).Inc()
		}
	}
}
