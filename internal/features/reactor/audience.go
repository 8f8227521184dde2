package reactor

import (
	"context"
	"encoding/json"
	"time"

	"saltgate/events"
	"saltgate/jobs"
)

// SubjectKind names the subjects of reactions' events, for [events.Portable].
const SubjectKind = "reaction"

// audience is the Subject of reaction.updated, whose data is made for each viewer.
type audience struct {
	service *Service
	record  *Record
}

// Present implements [jobs.Audience]. The jobs in it are as they are now, so never older than the reaction.
func (a *audience) Present(v jobs.Viewer, e *events.Event) *events.Event {
	if !a.record.visibleTo(v) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	reaction, err := a.service.view(ctx, v, a.record, false)
	if err != nil { // It still goes out, less those jobs.
		a.service.Log.Error("cannot read a reaction's jobs", "reaction", a.record.ID, "error", err)
		reaction.JobsTruncated = true
	}
	data, _ := json.Marshal(reaction) // it was decoded from JSON or stored as JSON
	return e.WithData(data)
}

// Pack implements [events.Portable].
func (a *audience) Pack() (kind string, shared, own []byte) {
	own, _ = json.Marshal(a.record) // as the store does
	return SubjectKind, nil, own
}

// UnpackSubjects is the [events.Unpacker] for [SubjectKind].
func (s *Service) UnpackSubjects([]byte) (func([]byte) (any, error), error) {
	return func(own []byte) (any, error) {
		a := &audience{s, new(Record)}
		return a, json.Unmarshal(own, a.record)
	}, nil
}
