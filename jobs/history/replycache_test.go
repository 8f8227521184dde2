package history

import (
	"strconv"
	"testing"

	"saltgate/jobs/access"
)

func TestCachedRepliesAreBoundedInBytes(t *testing.T) {
	c := newReplyCache()
	large := &cachedReply{Reply: Reply{JSON: make([]byte, largestCachedReply)}, access: new(access.Job)}
	for n := range 100 {
		_, slot := c.find(strconv.Itoa(n))
		c.fill(strconv.Itoa(n), slot, large)
	}
	if newest, _ := c.find("99"); newest == nil || c.entries.Len() != cachedReplyBytes/largestCachedReply || c.bytes != cachedReplyBytes {
		t.Errorf("it keeps %d replies of %d bytes; the newest: %v", c.entries.Len(), c.bytes, newest != nil)
	}
}
