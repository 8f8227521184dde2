package history

import (
	"testing"

	"saltgate/jobs"
)

func TestARevisionCacheIsBoundedInBytes(t *testing.T) {
	c := newRevisionCache[string](10, 100, func() uint64 { return 0 })
	has := func(job jobs.Job) bool { _, found := c.get(&job); return found }
	c.put(&jobs.Job{ID: "a"}, "oldest", 40)
	c.put(&jobs.Job{ID: "b"}, "replaced", 40)
	c.put(&jobs.Job{ID: "b", Revision: 1}, "kept", 40)
	c.put(&jobs.Job{ID: "c"}, "too large", 101)
	if !has(jobs.Job{ID: "a"}) || has(jobs.Job{ID: "b"}) || has(jobs.Job{ID: "c"}) || c.bytes != 80 {
		t.Errorf("it keeps %v, of %d bytes", c.entries.Values(), c.bytes)
	}
	c.put(&jobs.Job{ID: "d"}, "newest", 60)
	if !has(jobs.Job{ID: "b", Revision: 1}) || !has(jobs.Job{ID: "d"}) || c.bytes != 100 {
		t.Errorf("it keeps %v, of %d bytes", c.entries.Values(), c.bytes)
	}
}

func TestARevisionMeansNothingAfterARestore(t *testing.T) {
	var restores uint64
	c, job := newRevisionCache[string](10, 100, func() uint64 { return restores }), &jobs.Job{ID: "a", Revision: 1}
	c.put(job, "from the lost commits", 1)
	restores++
	if got, found := c.get(job); found {
		t.Errorf("got %q", got)
	}
}
