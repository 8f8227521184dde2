package reactor

import (
	"context"
	"sync"
	"time"

	"saltgate/jobs"
)

// shareFor is how long the streams that get one event share their reads of its jobs. The event
// stays in the log for longer, and the log does not count these bytes.
const shareFor = 5 * time.Second

// sharedJobs is a [JobReader] that reads each summary once for all who may see the whole job.
// It is safe for concurrent use.
type sharedJobs struct {
	JobReader

	mu    sync.Mutex // guards reads
	reads map[string]func() (jobs.Job, error)
}

// Summary gives a viewer with narrower rights a read of their own, as only package jobs can cut a job down.
func (s *sharedJobs) Summary(ctx context.Context, v jobs.Viewer, id string) (jobs.Job, error) {
	job, err := s.readOnce(ctx, id)()
	if err != nil || seesWhole(v, job) {
		return job, err
	}
	return s.JobReader.Summary(ctx, v, id)
}

// readOnce returns a function that reads the job when it is first called, and then repeats the answer.
func (s *sharedJobs) readOnce(ctx context.Context, id string) func() (jobs.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads == nil {
		s.reads = map[string]func() (jobs.Job, error){}
		time.AfterFunc(shareFor, s.forget)
	}
	if s.reads[id] == nil {
		s.reads[id] = sync.OnceValues(func() (jobs.Job, error) { return s.Record(ctx, id) })
	}
	return s.reads[id]
}

func (s *sharedJobs) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads = nil
}

// seesWhole reports whether the viewer sees all jobs on each of a job's masters.
func seesWhole(v jobs.Viewer, job jobs.Job) bool {
	if len(job.Masters) == 0 {
		return v.On("").SeesAllJobs()
	}
	for _, master := range job.Masters {
		if !v.On(master.Name).SeesAllJobs() {
			return false
		}
	}
	return true
}
