package handlers

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"saltgate/handlers/request"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
	"saltgate/jobs/service"
)

// reactorHandler fires events, and serves the reactor and its reactions.
type reactorHandler struct {
	reactor *reactor.Service
	jobs    *service.Service // holds an event that needs approval
	replies jobReplies
	streams *streams
}

func (h reactorHandler) fire(c *call) error {
	body, err := c.object()
	if err != nil {
		return err
	}
	fields := request.NewFields(body, "tag", "data", "master")
	fields.Require("tag")
	tag, data, master := fields.String("tag"), fields.Object("data"), fields.String("master")
	c.audit.Detail = tag
	if err := fields.Err(); err != nil {
		return err
	}
	if err := errors.Join(c.query.Err(), h.reactor.Check(c.user, master, tag, data)); err != nil {
		return err
	}
	if h.jobs.EventNeedsApproval(tag) {
		held := jobs.Request{Client: jobs.ClientEvent, Function: tag, Kwargs: data, Masters: strings.Fields(master)}
		return h.replies.start(c, func(ctx context.Context, key string) (jobs.Submitted, error) {
			return h.jobs.Submit(ctx, c.user, held, key)
		})
	}
	return h.reply(c, http.StatusAccepted, func() (*reactor.Reaction, error) {
		reaction, err := h.reactor.Fire(context.WithoutCancel(c.ctx()), c.user, master, tag, data)
		if err == nil {
			c.Header().Set("Location", "/v1/reactions/"+reaction.ID)
			c.acted(reaction.ID)
		}
		return reaction, err
	})
}

func (h reactorHandler) get(c *call) error {
	state, err := h.reactor.State(c.user, c.query.String("master"))
	if err != nil {
		return asMasterParameter(err)
	}
	return c.json(http.StatusOK, state)
}

func (h reactorHandler) listReactions(c *call) error {
	q, now := c.query, time.Now()
	filter := reactor.Filter{
		Tag: q.String("tag"), Words: q.Words("q"), Since: q.Time("since", now), Until: q.Time("until", now),
		Cursor: q.String("cursor"), Limit: q.Limit(),
		Status: q.Choice("status", string(diagnose.Pending), string(diagnose.Running), string(diagnose.Succeeded),
			string(diagnose.Failed), string(diagnose.Canceled), string(diagnose.Unknown), string(reactor.NothingToDo)),
	}
	if err := q.Err(); err != nil {
		return err
	}
	page, err := h.reactor.List(c.ctx(), c.user, filter)
	if err != nil {
		return err
	}
	return c.json(http.StatusOK, page)
}

func (h reactorHandler) getReaction(c *call) error {
	return h.reply(c, http.StatusOK, func() (*reactor.Reaction, error) {
		return h.reactor.Get(c.ctx(), c.user, c.param("id"))
	})
}

// reply answers with a reaction, at once or after the wait that the client asks for.
// Once there is one the reply is never a problem, which a client would take for permission to fire again.
func (h reactorHandler) reply(c *call, immediate int, obtain func() (*reactor.Reaction, error)) error {
	wait, fail := c.query.Wait(), c.query.Bool("fail")
	if err := c.query.Err(); err != nil {
		return err
	}
	if fail && wait == 0 {
		wait = request.Forever
	}
	if wait > 0 {
		release, err := h.streams.hold(c, kindWait)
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
	latest, err := h.await(c, reaction.ID, wait)
	switch {
	case c.ctx().Err() != nil:
		return c.ctx().Err()
	case err != nil:
		markWaitInterrupted(c, err)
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

func (h reactorHandler) await(c *call, id string, limit time.Duration) (*reactor.Reaction, error) {
	err := h.streams.await(c, limit, func(ctx context.Context) error { return h.reactor.Wait(ctx, id) })
	if err != nil {
		return nil, err
	}
	return h.reactor.Get(c.ctx(), c.user, id)
}
