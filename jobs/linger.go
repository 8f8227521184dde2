package jobs

import "time"

const (
	// busyRequests is how many the master is sent at once. More than that wait for their turn.
	busyRequests = 8
	lingerStep   = 5 * time.Millisecond
	lingerSteps  = 4
)

// linger lets the loop's tasks gather while submits queue for the master, so that several
// share one synced commit. They would spend that time in the queue anyway, and the master,
// which has the same cores, gets the CPU that is saved.
func (s *Service) linger() {
	for range lingerSteps {
		if s.requesting.Load() <= busyRequests || s.inbox.backlog() > batchTasks/10 {
			return
		}
		time.Sleep(lingerStep)
	}
}
