package gateway

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/handlers"
	"saltgate/internal/base/metric"
	"saltgate/internal/salt"
)

// clusterHealth is good while one master is, or a load balancer would drop every gateway for one master's outage.
func (p *parts) clusterHealth() (sum salt.Health) {
	var problems []string
	for _, master := range p.masters {
		health := master.Health()
		sum.Events, sum.CorruptFrames, sum.Reconnects = sum.Events+health.Events, sum.CorruptFrames+health.CorruptFrames, sum.Reconnects+health.Reconnects
		if health.LastEvent.After(sum.LastEvent) {
			sum.LastEvent = health.LastEvent
		}
		if health.BusConnected && health.MasterAnswers {
			sum.BusConnected, sum.MasterAnswers = true, true
		}
		problems = append(problems, health.Problem)
	}
	if err := p.member.Problem(); err != nil {
		sum.BusConnected, sum.MasterAnswers, sum.Problem = false, false, err.Error()
	} else if !sum.BusConnected {
		sum.Problem = "no master can be reached: " + strings.Join(problems, "; ")
	}
	return sum
}

func clusterMetrics(leads func() bool, masters []handlers.Master) (set metric.Set) {
	set.Read(prometheus.GaugeValue, "cluster_leader", "1 on the gateway that leads.", func() float64 {
		if leads() {
			return 1
		}
		return 0
	})
	set.Read(prometheus.GaugeValue, "cluster_masters_lost", "Masters whose bus is not heard, or that do not answer.", func() (lost float64) {
		for _, master := range masters {
			if health := master.Health(); !health.BusConnected || !health.MasterAnswers {
				lost++
			}
		}
		return lost
	})
	return set
}
