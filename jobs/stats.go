package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltgate/internal/diagnose"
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

// Stats sums up what [Service.List] shows the viewer of a period, in equal buckets.
func (s *Service) Stats(ctx context.Context, v Viewer, since, until time.Time, buckets int) (Stats, error) {
	stats := Stats{Since: since.UTC(), Until: until.UTC(), Buckets: make([]Bucket, buckets), Causes: []CauseStats{}}
	width := max(until.Sub(since)/time.Duration(buckets), 1)
	for i := range stats.Buckets {
		stats.Buckets[i].Start = stats.Since.Add(time.Duration(i) * width)
	}
	filter := Filter{Since: since, Until: until, Limit: scanLimit / 5}
	for read := 0; read < statsLimit; read += filter.Limit {
		page, err := s.List(ctx, v, filter)
		for _, job := range page.Items {
			stats.Buckets[min(max(int(job.CreatedAt.Sub(since)/width), 0), buckets-1)].add(job.Status)
			stats.addCauses(&job)
		}
		if stats.Truncated = page.Next != nil; err != nil {
			return stats, err
		} else if !stats.Truncated {
			break
		}
		filter.Cursor = *page.Next
	}
	slices.SortStableFunc(stats.Causes, func(a, b CauseStats) int { return cmp.Compare(b.Jobs, a.Jobs) })
	return stats, nil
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

func (s *Stats) addCauses(job *Job) {
	for _, cause := range job.Causes {
		i := slices.IndexFunc(s.Causes, func(c CauseStats) bool { return c.Code == cause.Code })
		if i < 0 {
			i = len(s.Causes)
			s.Causes = append(s.Causes, CauseStats{Code: cause.Code, Message: cause.Message, LastJob: job.ID, LastAt: job.CreatedAt})
		}
		if s.Causes[i].Jobs++; len(cause.Minions) > 0 {
			s.Causes[i].Minions += cause.Count
		}
	}
}
