package handlers

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"saltgate/handlers/problem"
	"saltgate/internal/base/metric"
	"saltgate/internal/salt"
)

// metrics are public, so every label comes from a fixed set: no user, minion, function or path.
// docs/operations.md describes them.
type metrics struct {
	handler       http.Handler
	requests      *prometheus.CounterVec
	durations     *prometheus.HistogramVec
	inFlight      prometheus.Gauge
	problems      metric.Family[prometheus.Counter]
	streams       *prometheus.GaugeVec
	closedStreams *prometheus.CounterVec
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
		closedStreams: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "saltgate_streams_closed_total", Help: "Streams that Saltgate closed before their end.",
		}, []string{"reason"}),
	}
	for _, kind := range []string{"sse", "ndjson", "text", kindWait, kindWebSocket} {
		m.streams.WithLabelValues(kind)
	}
	m.closedStreams.WithLabelValues(reasonSlow)
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "saltgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": options.Version},
	})
	build.Set(1)
	set := healthMetrics(options.Health)
	m.problems = set.Counters("http_problems_total", "Requests that were refused or failed, by the problem's code.",
		metric.By("code", problem.Codes()...))
	m.inFlight = set.Gauge("http_requests_in_flight", "Requests of users that are being worked on, without streams and waits.")
	if options.Jobs != nil {
		set = append(set, options.Jobs.Metrics())
	}
	if options.Audit != nil {
		set.Read(prometheus.CounterValue, "audit_lost_total", "Audit entries that went to the log, because the database refused them.",
			func() float64 { return float64(options.Audit.Lost()) })
	}
	liveHeap := collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)}
	options.Registry.MustRegister(m.requests, m.durations, m.streams, m.closedStreams, build, set,
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(liveHeap)),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(c *call, took time.Duration) {
	method, route := knownMethod(c.r.Method), cmp.Or(c.route, "none")
	m.requests.WithLabelValues(method, route, strconv.Itoa(c.status)).Inc()
	if !c.longLived {
		m.durations.WithLabelValues(method, route).Observe(took.Seconds())
	}
	if c.status >= http.StatusBadRequest && problem.Code(c.code).Status() != 0 {
		m.problems.With(c.code).Inc()
	}
}

func healthMetrics(health func() salt.Health) (set metric.Set) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	set.Read(gauge, "bus_heard", "1 while the master's event bus is connected.",
		func() float64 { return oneIf(health().BusConnected) })
	set.Read(gauge, "master_answers", "1 while the master answers requests.",
		func() float64 { return oneIf(health().MasterAnswers) })
	set.Read(gauge, "bus_last_event_timestamp_seconds", "When the last event came from the bus, or 0.",
		func() float64 { return float64(max(0, health().LastEvent.Unix())) })
	set.Read(counter, "bus_events_total", "Events read from the bus.",
		func() float64 { return float64(health().Events) })
	set.Read(counter, "bus_corrupt_frames_total", "Frames on the bus that could not be read.",
		func() float64 { return float64(health().CorruptFrames) })
	set.Read(counter, "bus_reconnects_total", "Times that the bus was opened again.",
		func() float64 { return float64(health().Reconnects) })
	return set
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
