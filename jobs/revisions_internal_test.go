package jobs

import "testing"

func TestARevisionCacheIsBoundedInBytes(t *testing.T) {
	c := newRevisionCache[string](10, 100)
	has := func(job Job) bool { _, found := c.get(&job); return found }
	c.put(&Job{ID: "a"}, "oldest", 40)
	c.put(&Job{ID: "b"}, "replaced", 40)
	c.put(&Job{ID: "b", Revision: 1}, "kept", 40)
	c.put(&Job{ID: "c"}, "too large", 101)
	if !has(Job{ID: "a"}) || has(Job{ID: "b"}) || has(Job{ID: "c"}) || c.bytes != 80 {
		t.Errorf("it keeps %v, of %d bytes", c.kept.Values(), c.bytes)
	}
	c.put(&Job{ID: "d"}, "newest", 60)
	if !has(Job{ID: "b", Revision: 1}) || !has(Job{ID: "d"}) || c.bytes != 100 {
		t.Errorf("it keeps %v, of %d bytes", c.kept.Values(), c.bytes)
	}
}
