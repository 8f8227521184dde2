package saltapi

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"saltgate/handlers/problem"
	"saltgate/internal/base/value"
	"saltgate/internal/features/audit"
	"saltgate/jobs"
	"saltgate/jobs/history"
	"saltgate/jobs/service"
)

// drainGrace is how long a request still waits for its job once the gateway is told to stop.
// These clients cannot resume a wait, and most of their jobs take less.
const drainGrace = 10 * time.Second

var errWaitOver = errors.New("the wait is over")

// commandRunner runs salt-api's commands as jobs, and gives their results salt-api's form.
type commandRunner struct {
	jobs     *service.Service
	history  *history.History
	master   Master
	facts    *facts
	sessions *sessionHandler
	bodies   *bodyReader
	maxDepth int // of YAML in an argument
	log      *slog.Logger
}

// runCommands serves POST / and, with no session, POST /run.
func (s *commandRunner) runCommands(c *call) error {
	chunks, err := s.bodies.chunks(c, anySize)
	if err != nil {
		return err
	}
	results, err := s.run(c, chunks...)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, value.MapOf("return", results))
}

// run checks all commands, then runs them in order until one fails. Without a session, each
// must bring its own credentials.
func (s *commandRunner) run(c *call, chunks ...value.Map) ([]any, error) {
	if err := requireMaster(s.master); err != nil {
		return nil, err
	}
	commands := make([]command, len(chunks))
	for i, chunk := range chunks {
		var err error
		commands[i], err = s.parseCommand(chunk)
		if err != nil {
			return nil, err
		}
	}
	results, hasSession := []any{}, c.user != nil
	for i, cmd := range commands {
		var err error
		if !hasSession {
			err = s.sessions.authenticateCommand(c, cmd.chunk)
		} else if i > 0 {
			err = c.Admit(c.user) // a list is no way round the rate limit
		}
		if err != nil {
			return nil, err
		}
		more, err := s.runOne(c, cmd)
		if err != nil {
			return nil, err
		}
		results = append(results, more...)
	}
	return results, nil
}

// runOne returns the command's items of the reply. Only a batch has other than one.
func (s *commandRunner) runOne(c *call, cmd command) ([]any, error) {
	if !cmd.async() {
		release, err := c.Hold()
		if err != nil {
			return nil, err
		}
		defer release()
	}
	var result any
	var err error
	switch {
	case cmd.client == "local_batch":
		return s.batch(c, cmd)
	case cmd.client == "local_subset":
		result, err = s.subset(c, cmd)
	case cmd.client == "local_async":
		result, err = s.localAsync(c, cmd)
	case cmd.client == jobs.ClientLocal:
		result, err = s.local(c, cmd)
	case cmd.request.Client == jobs.ClientRunner:
		result, err = s.runner(c, cmd)
	default:
		result, err = s.wheel(c, cmd)
	}
	return []any{result}, err
}

// start makes a job. It fails for one that has no result to wait for yet, since salt-api's
// replies have no way to say so. The caller must close the job.
func (s *commandRunner) start(c *call, r jobs.Request) (*service.Call, error) {
	entry := audit.Entry{Action: audit.JobSubmit, Detail: audit.DescribeJob(r)}
	job, err := s.jobs.Call(context.WithoutCancel(c.ctx()), c.user, r)
	if err == nil {
		entry.Subject = job.ID()
	}
	c.record(entry, err)
	if err != nil {
		return nil, err
	}
	c.Header().Set("Saltgate-Job", job.ID())
	switch approval := job.Approval(); {
	case approval != nil:
		c.keepSession()
		err = refuseWith(http.StatusForbidden, codeAwaitingApproval,
			"%s It waits as the job %s, and runs once a second person approves it. Do not send it again.", approval.Reason, job.ID())
	case job.Unconfirmed():
		err = noResult(job, "The master did not confirm the job, which may be running")
	default:
		c.started++
		return job, nil
	}
	job.Close()
	return nil, err
}

// noResult is for a job that was sent. Its status is one on which no known client tries again.
func noResult(job *service.Call, why string) error {
	return refuseWith(http.StatusGatewayTimeout, codeNoResult, "%s. See GET /v1/jobs/%s before you send it again.", why, job.ID())
}

// await is [service.Call.Wait] until the client leaves, the gateway stops, or a limit above zero is
// up. The end of the session does not count: on a 401, clients log in and send the job again.
func await(c *call, job *service.Call, notBefore time.Time, limit time.Duration) error {
	ctx, cancel := context.WithCancelCause(c.ctx())
	defer cancel(nil)
	defer context.AfterFunc(c.Draining(), func() {
		select {
		case <-time.After(drainGrace):
			cancel(jobs.ErrStopped)
		case <-ctx.Done():
		}
	})()
	if limit > 0 {
		defer time.AfterFunc(limit, func() { cancel(errWaitOver) }).Stop()
	}
	switch err := job.Wait(ctx, notBefore); {
	case errors.Is(err, jobs.ErrStopped):
		return noResult(job, "Saltgate is shutting down, and the job goes on")
	case errors.Is(err, errWaitOver):
		return noResult(job, "The job timed out, and goes on")
	default:
		return err
	}
}

// refuseApproval is for work that cannot wait for a second person.
func refuseApproval(what, advice string) error {
	return refuseWith(http.StatusForbidden, problem.Forbidden, "The approval policy covers %s, which cannot be held here. %s", what, advice)
}
