package reactor

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"saltgate/events"
	"saltgate/jobs"
)

// SubjectKind names the subjects of reactions' events, for [events.Portable].
const SubjectKind = "reaction"

// audience is the Subject of reaction.updated, whose data is made for each viewer.
type audience struct {
	record *Record
	jobs   sharedJobs
	log    *slog.Logger
}

func (s *Service) newAudience(r *Record) *audience {
	return &audience{record: r, jobs: sharedJobs{JobReader: s.Jobs}, log: s.Log}
}

// Present implements [jobs.Audience]. The jobs in it are read after the reaction has changed, so they
// are never older than it.
func (a *audience) Present(v jobs.Viewer, e *events.Event) *events.Event {
	if !a.record.visibleTo(v) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	reaction, err := view(ctx, &a.jobs, v, a.record, false)
	if err != nil { // It still goes out, without those jobs.
		a.log.Error("cannot read a reaction's jobs", "reaction", a.record.ID, "error", err)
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
		a := s.newAudience(new(Record))
		return a, json.Unmarshal(own, a.record)
	}, nil
}
