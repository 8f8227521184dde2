package open

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs"
)

// Metrics are the figures of jobs for /metrics. docs/operations.md describes them.
type Metrics struct {
	// Open counts the active jobs.
	Open prometheus.Gauge

	jobs, minions, jobCauses, minionCauses metric.Family[prometheus.Counter]
	durations                              metric.Family[prometheus.Observer]
	lag                                    prometheus.Observer
	// oldestEvent is when the master stamped the first event that streams have yet to get, or zero.
	oldestEvent time.Time
}

// NewMetrics adds the figures to a set.
func NewMetrics(set *metric.Set) *Metrics {
	outcomes := []diagnose.Status{diagnose.Succeeded, diagnose.Failed, diagnose.Canceled, diagnose.Unknown}
	cause := metric.By("cause", diagnose.ErrorCodes()...)
	return &Metrics{
		Open: set.Gauge("jobs_open", "Jobs that have not ended."),
		jobs: set.Counters("jobs_ended_total", "Jobs that have ended.", metric.By("origin", jobs.Origins()...), metric.By("status", outcomes...)),
		minions: set.Counters("minions_ended_total", "The minions of the jobs that have ended.",
			metric.By("status", append(outcomes, diagnose.Skipped)...)),
		jobCauses:    set.Counters("job_causes_total", "Jobs that ended with a cause.", cause),
		minionCauses: set.Counters("minion_causes_total", "Minions that had a cause when their job ended.", cause),
		durations: set.Histograms("job_duration_seconds", "Time from a job's start to its end.", metric.Slow,
			metric.By("client", jobs.ClientLocal, jobs.ClientRunner, jobs.ClientWheel, jobs.ClientEvent)),
		lag: set.Histograms("bus_lag_seconds",
			"Time from the master's stamp on an event until streams have it, for the first event of each batch.", metric.Quick).With(),
	}
}

// Received notes a bus event as the loop handles it.
func (m *Metrics) Received(e salt.Event) {
	if !m.oldestEvent.IsZero() {
		return
	}
	// Salt's stamps are in UTC, and only 3008 says so.
	stamp, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(e.Data.Str("_stamp"), "+00:00"))
	if err != nil || stamp.After(e.Received) {
		stamp = e.Received
	}
	m.oldestEvent = stamp
}

// committed notes that streams have all that was received.
func (m *Metrics) committed() {
	if !m.oldestEvent.IsZero() {
		m.lag.Observe(time.Since(m.oldestEvent).Seconds())
		m.oldestEvent = time.Time{}
	}
}

// countEnd counts a job's end. A late return does not change what was counted.
func (m *Metrics) countEnd(job *jobs.Job) {
	m.jobs.With(job.Origin, string(job.Status)).Inc()
	for status, count := range map[diagnose.Status]int{
		diagnose.Succeeded: job.Counts.Succeeded, diagnose.Failed: job.Counts.Failed, diagnose.Canceled: job.Counts.Canceled,
		diagnose.Unknown: job.Counts.Unknown, diagnose.Skipped: job.Counts.Skipped,
	} {
		if count > 0 {
			m.minions.With(string(status)).Add(float64(count))
		}
	}
	for _, cause := range job.Causes {
		m.jobCauses.With(string(cause.Code)).Inc()
		if len(cause.Minions) > 0 {
			m.minionCauses.With(string(cause.Code)).Add(float64(cause.Count))
		}
	}
	if job.StartedAt != nil {
		m.durations.With(job.Client).Observe(timeTaken(job).Seconds())
	}
}

func timeTaken(job *jobs.Job) time.Duration {
	if job.StartedAt == nil {
		return 0
	}
	return max(job.EndedAt.Sub(*job.StartedAt), 0)
}

func logEnd(log *slog.Logger, job *Job) {
	level := slog.LevelInfo
	if job.FromOutside() { // a fleet's schedules would drown the rest
		level = slog.LevelDebug
	}
	codes := make([]string, len(job.Causes))
	for i, cause := range job.Causes {
		codes[i] = string(cause.Code)
	}
	log.LogAttrs(context.Background(), level, "job ended",
		slog.String("job", job.ID), slog.String("jid", job.FirstJID()), slog.String("function", job.Function),
		slog.String("status", string(job.Status)), slog.String("causes", strings.Join(codes, ",")),
		slog.Int("minions", job.Counts.Total), slog.Duration("took", timeTaken(job.Job)))
}
