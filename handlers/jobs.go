package handlers

import (
	"context"
	"net/http"
	"time"

	"saltgate/handlers/request"
	"saltgate/internal/base/paging"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

var statuses = []string{
	string(diagnose.Pending), string(diagnose.Running), string(diagnose.Succeeded), string(diagnose.Failed),
	string(diagnose.Canceled), string(diagnose.Unknown), string(diagnose.Skipped),
}

func (a *API) submitJob(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	wanted, err := jobs.ParseRequest(body)
	if err != nil {
		return err
	}
	return a.start(c, func(ctx context.Context, key string) (jobs.Submitted, error) {
		return a.jobs.Submit(ctx, c.user, wanted, key)
	})
}

func (a *API) rerunJob(c *call) error {
	body, err := a.object(c)
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "only", "force")
	rerun := jobs.Rerun{Only: fields.String("only"), Force: fields.Bool("force")}
	if err := fields.Err(); err != nil {
		return err
	}
	return a.start(c, func(ctx context.Context, key string) (jobs.Submitted, error) {
		return a.jobs.Rerun(ctx, c.user, c.param("id"), rerun, key)
	})
}

func (a *API) getJob(c *call) error {
	how := readDelivery(c)
	if err := c.query.Err(); err != nil {
		return err
	}
	if how.streams() {
		return a.subscribe(c, how, jobs.Subscription{Job: c.param("id")})
	}
	if how.format == request.Markdown {
		return a.getMarkdown(c, how)
	}
	reply, err := a.jobs.Reply(c.ctx(), c.user, c.param("id"))
	if err != nil {
		return err
	}
	c.job = reply.Head.ID
	if how.wait == 0 || reply.Head.Ended {
		c.send(how.status(reply.Head, http.StatusOK), request.JSON, reply.JSON)
		return nil
	}
	release, err := a.hold(c, kindWait)
	if err != nil {
		return err
	}
	defer release()
	job, err := a.await(c, c.job, how.wait)
	if err != nil {
		return err
	}
	return c.json(how.status(job, http.StatusOK), job)
}

func (a *API) cancelJob(c *call) error {
	how := delivery{format: wholeFormat(c), wait: c.query.Wait()}
	if err := c.query.Err(); err != nil {
		return err
	}
	if err := a.noFields(c); err != nil {
		return err
	}
	return a.act(c, how, func(ctx context.Context) (jobs.Submitted, error) {
		job, err := a.jobs.Cancel(ctx, c.user, c.param("id"))
		return jobs.Submitted{Job: job}, err
	})
}

func (a *API) listJobs(c *call) error {
	q, now := c.query, time.Now()
	filter := jobs.Filter{
		Status: q.Choice("status", statuses...), Function: q.String("function"), User: q.String("user"),
		Minion: q.String("minion"), Origin: q.Choice("origin", jobs.Origins()...), Cause: readCause(q), Parent: q.String("parent"),
		Phase:  q.Choice("phase", jobs.PhaseAwaitingApproval, jobs.PhasePaused, jobs.PhaseCanceling),
		Client: q.Choice("client", jobs.ClientLocal, jobs.ClientRunner, jobs.ClientWheel, jobs.ClientEvent),
		Labels: q.Strings("label"), Since: q.Time("since", now), Until: q.Time("until", now),
		Cursor: q.String("cursor"), Limit: q.Limit(),
	}
	if err := q.Err(); err != nil {
		return err
	}
	page, err := a.jobs.List(c.ctx(), c.user, filter)
	if err != nil {
		return err
	}
	return sendPage(c, page)
}

func (a *API) listJobMinions(c *call) error {
	q := c.query
	filter := jobs.MinionFilter{Status: q.Choice("status", statuses...), Cause: readCause(q), Cursor: q.String("cursor"), Limit: q.Limit()}
	filter.NoResults = q.String("results") != "" && !q.Bool("results")
	if err := q.Err(); err != nil {
		return err
	}
	page, err := a.jobs.Minions(c.ctx(), c.user, c.param("id"), filter)
	if err != nil {
		return err
	}
	return sendPage(c, page)
}

func (a *API) getJobMinion(c *call) error {
	minion, err := a.jobs.Minion(c.ctx(), c.user, c.param("id"), c.param("minion"))
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, minion)
}

// readCause refuses an unknown code, since the empty list would read as good news.
func readCause(q *request.Query) string {
	var codes []string
	for _, code := range diagnose.ErrorCodes() {
		codes = append(codes, string(code))
	}
	return q.Choice("cause", codes...)
}

func sendPage[T any](c *call, page paging.Page[T]) error {
	if page.Items == nil {
		page.Items = []T{}
	}
	return c.json(http.StatusOK, page)
}
