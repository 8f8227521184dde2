package handlers

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"saltgate/internal/salt"
)

// metrics are public, so every label comes from a fixed set: no user, minion, function or path.
type metrics struct {
	handler   http.Handler
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	streams   *prometheus.GaugeVec
	endings   *prometheus.CounterVec
}

func newMetrics(options Options) *metrics {
	m := &metrics{
		handler: promhttp.HandlerFor(options.Registry, promhttp.HandlerOpts{}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "saltgate_http_requests_total", Help: "Requests that have ended, by the route's pattern.",
		}, []string{"method", "route", "status"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "saltgate_http_request_duration_seconds", Help: "Time to answer a request that is no stream or wait.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"method", "route"}),
		streams: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "saltgate_open_streams", Help: "Streams, WebSockets and waits that are open.",
		}, []string{"kind"}),
		endings: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "saltgate_streams_closed_total", Help: "Streams that Saltgate closed before their end.",
		}, []string{"reason"}),
	}
	for _, kind := range []string{"sse", "ndjson", "text", kindWait, kindWebSocket} {
		m.streams.WithLabelValues(kind)
	}
	m.endings.WithLabelValues(reasonSlow)
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "saltgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": options.Version},
	})
	build.Set(1)
	options.Registry.MustRegister(m.requests, m.durations, m.streams, m.endings, build, healthCollector(options.Health),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(c *call, took time.Duration) {
	method, route := knownMethod(c.r.Method), cmp.Or(c.route, "none")
	m.requests.WithLabelValues(method, route, strconv.Itoa(c.status)).Inc()
	if !c.held {
		m.durations.WithLabelValues(method, route).Observe(took.Seconds())
	}
}

func healthCollector(read func() salt.Health) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		emit := func(name, help string, kind prometheus.ValueType, v float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), kind, v)
		}
		health := read()
		emit("saltgate_bus_heard", "1 while the master's event bus is heard.", prometheus.GaugeValue, oneIf(health.BusHeard))
		emit("saltgate_master_answers", "1 while the master answers requests.", prometheus.GaugeValue, oneIf(health.MasterAnswers))
		emit("saltgate_bus_last_event_timestamp_seconds", "When the bus was last heard, or 0.", prometheus.GaugeValue, float64(max(0, health.LastEvent.Unix())))
		emit("saltgate_bus_events_total", "Events read from the bus.", prometheus.CounterValue, float64(health.Events))
		emit("saltgate_bus_corrupt_frames_total", "Frames on the bus that could not be read.", prometheus.CounterValue, float64(health.CorruptFrames))
		emit("saltgate_bus_reconnects_total", "Times that the bus was opened again.", prometheus.CounterValue, float64(health.Reconnects))
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
