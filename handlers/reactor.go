package handlers

import (
	"context"
	"errors"
	"net/http"
	"time"

	"saltgate/handlers/request"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
)

func (a *API) getReactor(c *call) error {
	state, err := a.options.Reactor.State(c.user, c.query.String("master"))
	if err != nil {
		return blameMaster(err)
	}
	return c.json(http.StatusOK, state)
}

func (a *API) listReactions(c *call) error {
	q := c.query
	filter := reactor.Filter{
		Tag: q.String("tag"), Since: q.Time("since", time.Now()), Cursor: q.String("cursor"), Limit: q.Limit(),
		Status: q.Choice("status", string(diagnose.Pending), string(diagnose.Running), string(diagnose.Succeeded),
			string(diagnose.Failed), string(diagnose.Canceled), string(diagnose.Unknown), string(reactor.NothingToDo)),
	}
	if err := q.Err(); err != nil {
		return err
	}
	page, err := a.options.Reactor.List(c.ctx(), c.user, filter)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, page)
}

func (a *API) getReaction(c *call) error {
	return a.deliverReaction(c, http.StatusOK, func() (*reactor.Reaction, error) {
		return a.options.Reactor.Get(c.ctx(), c.user, c.param("id"))
	})
}

// deliverReaction answers with a reaction, at once or after the wait that the client asks for.
// Once there is one the reply is never a problem, which a client would take for leave to fire again.
func (a *API) deliverReaction(c *call, immediate int, obtain func() (*reactor.Reaction, error)) error {
	wait, fail := c.query.Wait(), c.query.Bool("fail")
	if err := c.query.Err(); err != nil {
		return err
	}
	if fail && wait == 0 {
		wait = request.Forever
	}
	if wait > 0 {
		release, err := a.hold(c, kindWait)
		if err != nil {
			return err
		}
		defer release()
	}
	reaction, err := obtain()
	if err != nil {
		return err
	}
	if wait == 0 {
		return c.json(immediate, reaction)
	}
	switch latest, err := a.awaitReaction(c, reaction.ID, wait); {
	case c.ctx().Err() != nil:
		return c.ctx().Err()
	case err != nil:
		c.code = string(a.explain(c, err).Code)
		c.Header().Set("Wait-Interrupted", c.code)
	default:
		reaction = latest
	}
	switch {
	case fail && !reaction.Fine() && (reaction.Ended || wait == request.Forever):
		return c.json(http.StatusFailedDependency, reaction)
	case reaction.Ended:
		return c.json(http.StatusOK, reaction)
	}
	return c.json(http.StatusAccepted, reaction)
}

func (a *API) awaitReaction(c *call, id string, limit time.Duration) (*reactor.Reaction, error) {
	ctx, stop := a.watch(c.ctx(), c.user)
	defer stop()
	ctx, cancel := withWait(ctx, limit)
	defer cancel()
	err := a.options.Reactor.Wait(ctx, id)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, errWaitOver) {
		return nil, err
	}
	return a.options.Reactor.Get(c.ctx(), c.user, id)
}
