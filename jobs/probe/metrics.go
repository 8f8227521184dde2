package probe

import (
	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
)

// metrics are the figures of all masters' probes. docs/operations.md describes them.
type metrics struct {
	waiting                    prometheus.Gauge
	probes                     metric.Family[prometheus.Counter]
	minions, answers, failures prometheus.Counter
}

func newMetrics(set *metric.Set) *metrics {
	return &metrics{
		probes:   set.Counters("probes_total", "Probes that were published.", metric.By("kind", kinds()...)),
		minions:  set.Counter("probed_minions_total", "Minions that probes were published to."),
		answers:  set.Counter("probe_answers_total", "Answers to probes."),
		failures: set.Counter("probe_failures_total", "Probes that the master did not take."),
		waiting:  set.Gauge("probes_waiting", "Questions to minions that wait for their turn."),
	}
}
