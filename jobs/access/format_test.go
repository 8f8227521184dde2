package access

import (
	"testing"

	"saltgate/internal/cluster/wire/wiretest"
)

func TestAPackedSubjectIsFrozen(t *testing.T) {
	type subject struct {
		packedSubject
		Job struct{} `json:"job"` // the stored job, which the store's tests freeze
	}
	wiretest.CheckJSON(t, "testdata/subject.golden", wiretest.Samples{"access": packedAccess{}, "subject": subject{}})
}
