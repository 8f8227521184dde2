package jobs

import (
	"strconv"
	"testing"
)

func TestKeptRepliesAreBoundedInBytes(t *testing.T) {
	c := newReplyCache(nil)
	large := &keptReply{Reply: Reply{JSON: make([]byte, largestKeptJSON)}, access: new(access)}
	for n := range 100 {
		_, place := c.find(strconv.Itoa(n))
		c.fill(strconv.Itoa(n), place, large)
	}
	if newest, _ := c.find("99"); newest == nil || c.kept.Len() != keptReplyBytes/largestKeptJSON || c.bytes != keptReplyBytes {
		t.Errorf("it keeps %d replies of %d bytes; the newest: %v", c.kept.Len(), c.bytes, newest != nil)
	}
}
