package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/access"
)

// statsLimit bounds the jobs that one request for [Stats] reads.
const statsLimit = 20_000

// Stats sums up the jobs of a period.
type Stats struct {
	Since   time.Time    `json:"since"`
	Until   time.Time    `json:"until"`
	Buckets []Bucket     `json:"buckets"`
	Causes  []CauseStats `json:"causes"`
	// Truncated means that the period's oldest jobs were not counted.
	Truncated bool `json:"truncated"`
}

// Bucket counts, by outcome, the jobs created in a part of the period.
type Bucket struct {
	Start     time.Time `json:"start"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Canceled  int       `json:"canceled"`
	Unknown   int       `json:"unknown"`
	Open      int       `json:"open"`
}

// CauseStats counts one cause. Its message is that of the newest job.
type CauseStats struct {
	Code    diagnose.Code `json:"code"`
	Jobs    int           `json:"jobs"`
	Minions int           `json:"minions"`
	Message string        `json:"message"`
	LastJob string        `json:"last_job"`
	LastAt  time.Time     `json:"last_at"`
}

// Stats sums up what [History.List] shows the viewer of a period, in equal buckets.
func (h *History) Stats(ctx context.Context, v jobs.Viewer, since, until time.Time, buckets int) (Stats, error) {
	stats := Stats{Since: since.UTC(), Until: until.UTC(), Buckets: make([]Bucket, buckets), Causes: []CauseStats{}}
	// The jobs that simply succeeded are most, and the store can count them without reading them.
	scopeOf := h.scopeOfKind(v)
	plain := jobs.Histogram{
		Admits: func(k *jobs.Kind) bool {
			return k.Status == string(diagnose.Succeeded) && k.Causes == nil && scopeOf(k) == access.SeesAll
		},
		Since: since, Until: until, Origin: stats.Since.Truncate(time.Microsecond),
		Width: max(until.Sub(since)/time.Duration(buckets), time.Microsecond).Truncate(time.Microsecond),
	}
	for i := range stats.Buckets {
		stats.Buckets[i].Start = plain.Origin.Add(time.Duration(i) * plain.Width)
	}
	bucket := func(number int) *Bucket { return &stats.Buckets[min(max(number, 0), buckets-1)] }

	filter := Filter{Since: since, Until: until, Limit: scanLimit / 5}
	oldest := until
	for read := 0; read < statsLimit; read += filter.Limit {
		page, err := h.list(ctx, v, filter, plain.Admits)
		if err != nil {
			return stats, err
		}
		for _, job := range page.Items {
			bucket(int(job.CreatedAt.Sub(plain.Origin) / plain.Width)).add(job.Status)
			stats.addCauses(&job)
			oldest = job.CreatedAt
		}
		stats.Truncated = page.Next != nil
		if !stats.Truncated {
			break
		}
		filter.Cursor = *page.Next
	}
	slices.SortStableFunc(stats.Causes, func(a, b CauseStats) int { return cmp.Compare(b.Jobs, a.Jobs) })

	if stats.Truncated { // or the oldest buckets would show nothing but successes
		plain.Since = oldest
	}
	err := h.readInTurn(ctx, func(reader jobs.Reader) error {
		counts, err := reader.Histogram(plain)
		for number, count := range counts {
			bucket(number).Succeeded += count
		}
		return err
	})
	return stats, err
}

func (b *Bucket) add(status diagnose.Status) {
	switch status {
	case diagnose.Succeeded:
		b.Succeeded++
	case diagnose.Failed:
		b.Failed++
	case diagnose.Canceled:
		b.Canceled++
	case diagnose.Unknown:
		b.Unknown++
	default:
		b.Open++
	}
}

func (s *Stats) addCauses(job *jobs.Job) {
	for _, cause := range job.Causes {
		i := slices.IndexFunc(s.Causes, func(c CauseStats) bool { return c.Code == cause.Code })
		if i < 0 {
			i = len(s.Causes)
			s.Causes = append(s.Causes, CauseStats{Code: cause.Code, Message: cause.Message, LastJob: job.ID, LastAt: job.CreatedAt})
		}
		s.Causes[i].Jobs++
		if len(cause.Minions) > 0 {
			s.Causes[i].Minions += cause.Count
		}
	}
}
