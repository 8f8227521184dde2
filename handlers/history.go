package handlers

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

const maxBuckets = 500

func (a *API) getStats(c *call) error {
	q, now := c.query, time.Now()
	until := cmp.Or(q.Time("until", now), now)
	since := cmp.Or(q.Time("since", now), until.Add(-24*time.Hour))
	buckets, err := strconv.Atoi(cmp.Or(q.String("buckets"), "24"))
	if err != nil || buckets < 1 || buckets > maxBuckets {
		q.Fault("buckets", "buckets must be a whole number from 1 to "+strconv.Itoa(maxBuckets)+".")
	}
	if !since.Before(until) {
		q.Fault("since", "since must be before until.")
	}
	if err := q.Err(); err != nil {
		return err
	}
	stats, err := a.jobs.Stats(c.ctx(), c.user, since, until, buckets)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, stats)
}
