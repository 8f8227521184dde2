package webhook

import (
	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
)

// Why a delivery was lost, and how an inbound request ended other than with a new receipt.
const (
	lostToQueue   = "queue_full"
	lostToRetries = "gave_up"

	requestReplayed = "replayed"
	requestUnsigned = "unsigned"
	requestFailed   = "failed"
)

// The metrics are public, so they name no destination or hook. docs/operations.md describes them.

type inboundMetrics struct {
	metric.Set
	requests metric.Family[prometheus.Counter]
	dropped  prometheus.Counter
}

func newInboundMetrics() *inboundMetrics {
	m := &inboundMetrics{}
	m.requests = m.Counters("hook_requests_total", "Requests to inbound hooks.",
		metric.By("outcome", Fired, Held, Queued, Ignored, requestReplayed, requestUnsigned, requestFailed))
	m.dropped = m.Counter("hook_requests_dropped_total", "Requests to inbound hooks that waited for the master, and were never fired.")
	return m
}

type outboundMetrics struct {
	metric.Set
	attempts, lost metric.Family[prometheus.Counter]
}

func newOutboundMetrics(destinations []*destination) *outboundMetrics {
	m := &outboundMetrics{}
	m.attempts = m.Counters("webhook_attempts_total", "Attempts to deliver a webhook.",
		metric.By("outcome", accepted, rejected, busy, unreachable, gone))
	m.lost = m.Counters("webhooks_lost_total", "Webhooks that were dropped or given up.", metric.By("reason", lostToQueue, lostToRetries))
	m.Read(prometheus.GaugeValue, "webhooks_pending", "Webhooks that wait to be delivered.", func() (sum float64) {
		for _, d := range destinations {
			sum += float64(d.pending.Load())
		}
		return sum
	})
	m.Read(prometheus.GaugeValue, "webhook_destinations_failing", "Destinations that are paused or disabled.", func() (count float64) {
		for _, d := range destinations {
			if d.failing.Load() {
				count++
			}
		}
		return count
	})
	return m
}

// Metrics returns the figures of webhooks.
func (s *Service) Metrics() prometheus.Collector {
	return metric.Set{s.Outbox.metrics.Set, s.metrics.Set}
}
