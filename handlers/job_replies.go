package handlers

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"saltgate/handlers/request"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const keyAdvice = "must be 1 to 255 printable ASCII characters, such as a UUID."

var idempotencyKey = regexp.MustCompile(`^[ -~]{1,255}$`)

// delivery is how a client wants to hear of a job: at once, after a wait, or as a stream.
type delivery struct {
	format string
	wait   time.Duration
	fail   bool
}

// readDelivery leaves its faults in the query.
func readDelivery(c *call) delivery {
	how := delivery{
		format: request.Negotiate(c.r.Header.Get("Accept"), request.JSON, request.SSE, request.NDJSON, request.Plain, request.Markdown),
		wait:   c.query.Wait(), fail: c.query.Bool("fail"),
	}
	switch {
	case how.fail && how.streams():
		c.query.Fault("fail", "fail needs Accept: application/json or text/markdown, because a stream's status is sent before the job ends.")
	case how.fail && how.wait == 0:
		how.wait = request.Forever // or curl -f would report success for a job that has only started
	}
	return how
}

// wholeFormat is the format for a route that has no stream.
func wholeFormat(c *call) string {
	return request.Negotiate(c.r.Header.Get("Accept"), request.JSON, request.Markdown)
}

func (d delivery) streams() bool { return d.format != request.JSON && d.format != request.Markdown }

// status returns the status of a reply that holds the job. immediate is for a client that does not wait.
func (d delivery) status(job *jobs.Job, immediate int) int {
	switch {
	case d.wait == 0:
		return immediate
	// An endless wait that was cut short has seen no success either.
	case d.fail && job.Status != diagnose.Succeeded && (job.Ended || d.wait == request.Forever):
		return http.StatusFailedDependency
	case job.Ended && job.Phase == "":
		return http.StatusOK
	}
	return http.StatusAccepted
}

// start makes a job, and delivers it as the client asks. Every route that makes one goes through here.
func (a *API) start(c *call, submit func(ctx context.Context, idempotencyKey string) (jobs.Submitted, error)) error {
	how := readDelivery(c)
	var key string
	if keys := c.r.Header.Values("Idempotency-Key"); len(keys) > 0 {
		key = strings.Trim(keys[0], `"`) // the IETF draft quotes it, and most clients do not
		if len(keys) > 1 || !idempotencyKey.MatchString(key) {
			c.query.Fault("Idempotency-Key", "Idempotency-Key must be given once, and "+keyAdvice)
		}
	}
	if err := c.query.Err(); err != nil {
		return err
	}
	return a.act(c, how, func(ctx context.Context) (jobs.Submitted, error) { return submit(ctx, key) })
}

// act does something to a job, and delivers it. Whatever can refuse the request comes
// first. Once the action is done the reply is the job and never a problem, which a
// client would take for leave to try again.
func (a *API) act(c *call, how delivery, action func(context.Context) (jobs.Submitted, error)) error {
	if how.streams() || how.wait > 0 {
		release, err := a.hold(c, kindOf(how.format))
		if err != nil {
			return err
		}
		defer release()
	}
	submitted, err := action(context.WithoutCancel(c.ctx()))
	if err != nil {
		return err
	}
	job := submitted.Job
	c.job = job.ID
	c.Header().Set("Location", "/v1/jobs/"+job.ID)
	if submitted.Replayed {
		c.Header().Set("Idempotent-Replayed", "true")
	}
	switch {
	case how.streams():
		var stream *jobs.Stream
		if stream, err = a.jobs.Follow(c.ctx(), c.user, submitted); err == nil {
			return a.stream(c, how, stream)
		}
		how.wait = 0
	case how.wait > 0:
		var latest *jobs.Job
		if latest, err = a.await(c, job.ID, how.wait); err == nil {
			job = latest
		}
	}
	if c.ctx().Err() != nil {
		return c.ctx().Err()
	}
	if err != nil {
		c.code = string(a.explain(c, err).Code)
		c.Header().Set("Wait-Interrupted", c.code)
	}
	if how.format == request.Markdown {
		return a.sendMarkdown(c, how.status(job, http.StatusAccepted), job)
	}
	return c.json(how.status(job, http.StatusAccepted), job)
}

// await returns the job when it has ended, or as it is when the time is up.
func (a *API) await(c *call, id string, limit time.Duration) (*jobs.Job, error) {
	ctx, stop := a.watch(c.ctx(), c.user)
	defer stop()
	ctx, cancel := withWait(ctx, limit)
	defer cancel()
	err := a.jobs.Wait(ctx, c.user, id)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, errWaitOver) {
		return nil, err
	}
	return a.jobs.Get(c.ctx(), c.user, id)
}

var errWaitOver = errors.New("the wait is over")

func withWait(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 || limit == request.Forever {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, limit, errWaitOver)
}
