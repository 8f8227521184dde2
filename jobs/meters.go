package jobs

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/events"
	"saltgate/internal/base/metric"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// meters are the service's figures for /metrics. docs/operations.md describes them.
type meters struct {
	metric.Set
	jobs, minions, jobCauses, minionCauses, probes metric.Family[prometheus.Counter]
	durations                                      metric.Family[prometheus.Observer]
	lag, commits                                   prometheus.Observer
	open, probesWaiting                            prometheus.Gauge

	probed, probeAnswers, probeFailures, commitFailures prometheus.Counter

	// oldest is when the master stamped the first event that streams have yet to get, or nil.
	oldest atomic.Pointer[time.Time]
}

func newMeters(backlog func() int, log *events.Log) *meters {
	m := &meters{}
	outcomes := []diagnose.Status{diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown}
	origin := metric.By("origin", OriginAPI, OriginSaltAPI, OriginChat, OriginReactor, OriginOrchestration, OriginMinion, OriginMaster)
	cause := metric.By("cause", diagnose.ErrorCodes()...)

	m.open = m.Gauge("jobs_open", "Jobs that have not ended.")
	m.jobs = m.Counters("jobs_ended_total", "Jobs that have ended.", origin, metric.By("status", outcomes...))
	m.minions = m.Counters("minions_ended_total", "The minions of the jobs that have ended.", metric.By("status", append(outcomes, diagnose.Skipped)...))
	m.jobCauses = m.Counters("job_causes_total", "Jobs that ended with a cause.", cause)
	m.minionCauses = m.Counters("minion_causes_total", "Minions that had a cause when their job ended.", cause)
	m.durations = m.Histograms("job_duration_seconds", "Time from a job's start to its end.", metric.Slow,
		metric.By("client", ClientLocal, ClientRunner, ClientWheel, ClientEvent))

	m.lag = m.Histograms("bus_lag_seconds", "Time from the master's stamp on an event until streams have it, for the first event of each batch.", metric.Quick).With()
	m.Read(prometheus.GaugeValue, "bus_backlog", "Events and requests that wait to be taken in.", func() float64 { return float64(backlog()) })
	m.ReadEach(prometheus.CounterValue, "gaps_total", "Losses of events that streams were told of.", metric.By("reason", events.GapReasons()...),
		func(reason string) float64 { return float64(log.Gaps(reason)) })
	m.commits = m.Histograms("store_commit_duration_seconds", "Time to write a batch of changes to jobs.", metric.Quick).With()
	m.commitFailures = m.Counter("store_commit_failures_total", "Batches of changes to jobs that the database refused.")

	m.probes = m.Counters("probes_total", "Probes that were published.", metric.By("kind", probeKinds()...))
	m.probed = m.Counter("probed_minions_total", "Minions that probes were published to.")
	m.probeAnswers = m.Counter("probe_answers_total", "Answers to probes.")
	m.probeFailures = m.Counter("probe_failures_total", "Probes that the master did not take.")
	m.probesWaiting = m.Gauge("probes_waiting", "Questions to minions that wait for their turn.")
	return m
}

// Metrics returns the figures of jobs, probes and the store.
func (s *Service) Metrics() prometheus.Collector { return s.meters.Set }

// heard notes a bus event as the loop takes it in.
func (m *meters) heard(e salt.Event) {
	if m.oldest.Load() != nil {
		return
	}
	// Salt's stamps are in UTC, and only 3008 says so.
	stamp, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(e.Data.Str("_stamp"), "+00:00"))
	if err != nil || stamp.After(e.Received) {
		stamp = e.Received
	}
	m.oldest.Store(&stamp)
}

// told notes that streams have all that was heard.
func (m *meters) told() {
	if stamp := m.oldest.Swap(nil); stamp != nil {
		m.lag.Observe(time.Since(*stamp).Seconds())
	}
}

// noteEnd counts and logs a job's end. A late return does not change what was counted.
func (t *tracker) noteEnd(r *run) {
	job, m := &r.Job, t.meters
	m.jobs.With(job.Origin, string(job.Status)).Inc()
	for status, count := range map[diagnose.Status]int{
		diagnose.Succeeded: job.Counts.Succeeded, diagnose.Failed: job.Counts.Failed, diagnose.Canceled: job.Counts.Canceled,
		diagnose.Unknown: job.Counts.Unknown, diagnose.Skipped: job.Counts.Skipped,
	} {
		if count > 0 {
			m.minions.With(string(status)).Add(float64(count))
		}
	}
	codes := make([]string, len(job.Causes))
	for i, cause := range job.Causes {
		codes[i] = string(cause.Code)
		if m.jobCauses.With(codes[i]).Inc(); len(cause.Minions) > 0 {
			m.minionCauses.With(codes[i]).Add(float64(cause.Count))
		}
	}
	var took time.Duration
	if job.StartedAt != nil {
		took = max(job.EndedAt.Sub(*job.StartedAt), 0)
		m.durations.With(job.Client).Observe(took.Seconds())
	}
	level := slog.LevelInfo
	if r.Owner == "" { // a fleet's schedules would drown the rest
		level = slog.LevelDebug
	}
	t.Log.LogAttrs(t.ctx, level, "job ended", slog.String("job", job.ID), slog.String("jid", r.jid()), slog.String("function", job.Function),
		slog.String("status", string(job.Status)), slog.String("causes", strings.Join(codes, ",")), slog.Int("minions", job.Counts.Total), slog.Duration("took", took))
}
