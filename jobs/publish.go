package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/internal/salt"
)

// publish is one request to the master, with the clock of the minions that it went to.
// Most jobs have one. A rollout has one for each batch, each with its own jid, because
// repeating a jid would put the user's token on the bus if the master refused.
type publish struct {
	diagnose.Job
	run    *run
	number int
	link   *link
	// holdUntil keeps the job open for minions that a syndic, or the job cache, has yet to name.
	holdUntil time.Time
	// complete means that the master has named its minions.
	complete  bool
	cacheBusy bool // a look-up in the job cache is in flight
}

const (
	// publishTime bounds the wait for the master. A caller who leaves does not shorten it.
	publishTime = 70 * time.Second
	// foreignPatience stands in for the deadline that a job from outside lacks.
	foreignPatience = 24 * time.Hour
	// maxSaltJobs bounds a rollout's list of publishes. Each minion names its own.
	maxSaltJobs = 1000
)

// publishNumbered returns one of the run's publishes, and makes it if need be.
func (r *run) publishNumbered(number int) *publish {
	if r.publishes[number] == nil {
		request := r.Job.Request
		r.publishes[number] = &publish{run: r, number: number, Job: diagnose.Job{
			Client: r.Job.Client, Function: r.Job.Function, Args: request.Args, Kwargs: request.Kwargs,
			StallAfter: time.Duration(request.StallAfter), ConnectTimeout: time.Duration(request.ConnectTimeout),
		}}
	}
	return r.publishes[number]
}

// schedule starts the publish's clock at the time at which the master took it.
func (t *tracker) schedule(r *run, p *publish, published time.Time) {
	p.Published = published
	p.Deadline = published.Add(cmp.Or(time.Duration(r.Job.Request.Timeout), foreignPatience))
	p.StallAfter = cmp.Or(p.StallAfter, t.Settings.StallAfter)
	p.ConnectTimeout = cmp.Or(p.ConnectTimeout, t.Settings.ConnectTimeout)
	p.Unwatched = !t.Settings.LivenessProbes
	r.Job.StartedAt = cmp.Or(r.Job.StartedAt, moment(published))
	if r.Job.Request.Timeout != 0 && r.Job.Rollout == nil {
		r.Job.Deadline = moment(p.Deadline)
	}
}

// confirm records the master's answer to a publish. The jid is empty if nothing ran, or nobody knows.
func (t *tracker) confirm(r *run, p *publish, jid string, at time.Time) {
	if jid != "" && p.JID == "" {
		t.name(p, jid)
		p.Unconfirmed, r.Job.JID = false, cmp.Or(r.Job.JID, &jid)
		if len(r.Job.SaltJobs) < maxSaltJobs {
			r.Job.SaltJobs = append(r.Job.SaltJobs, SaltJob{Master: p.link.saltName(), JID: jid})
		}
		t.strangers.Remove(jid)
	}
	if p.Published.IsZero() {
		t.schedule(r, p, at)
	}
	if t.remember(r); r.split() {
		r.Sends = append(slices.DeleteFunc(slices.Clone(r.Sends), func(s Sent) bool { return s.Publish == p.number }), p.sent())
	}
}

// name gives a publish its jid. Without a master, a jid means the job that had it first.
func (t *tracker) name(p *publish, jid string) {
	p.JID, p.link.publishes[jid], t.byJID[jid] = jid, p, cmp.Or(t.byJID[jid], p.run)
}

// sent is the publish as it is stored.
func (p *publish) sent() Sent {
	sent := Sent{Publish: p.number}
	if !p.Published.IsZero() {
		sent.At = moment(p.Published)
	}
	if p.JID != "" {
		sent.JID = new(p.JID)
	}
	return sent
}

// reply is what came of a request to the master, beside its jid.
type reply struct {
	err       error
	published salt.Published
	// finished is set for a call that the master ran to its end, and whole is its reply.
	finished  *diagnose.Return
	whole     value.Map
	signature *diagnose.Signature
}

// mayHaveRun is false if the error proves that nothing did.
func (a reply) mayHaveRun() bool {
	return a.err == nil || errors.Is(a.err, salt.ErrNoMinions) || errors.Is(a.err, salt.ErrUnconfirmed)
}

// request asks the master once, as the viewer. accepted runs in the loop before any event of the job.
func (s *Service) request(ctx context.Context, l *leg, accepted func(salt.Published)) (a reply) {
	v, client, call := l.viewer, l.request.Client, l.call
	if a.err = l.obstacle(); a.err != nil {
		return a
	}
	s.requesting.Add(1)
	defer s.requesting.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, publishTime)
	defer cancel()
	call.Credentials = salt.Credentials{Token: v.SaltToken(), User: v.Name()}
	call.Accepted = func(p salt.Published) { s.inbox.post(func(*tracker) { accepted(p) }) }
	onMaster := salt.Call{
		Credentials: call.Credentials, Function: call.Function, Args: call.Args, Kwargs: call.Kwargs, Flat: call.flat,
		Accepted: func(jid string) { call.Accepted(salt.Published{JID: jid}) },
	}
	switch client {
	case ClientRunner:
		a.published.JID, a.err = l.Runner(ctx, onMaster)
	case ClientWheel:
		var wheel salt.WheelResult
		if wheel, a.err = l.Wheel(ctx, onMaster); a.err == nil {
			onMaster.Accepted(wheel.JID)
			a.published.JID, a.whole = wheel.JID, wheel.Data
			a.finished, a.signature = new(masterReturn(wheel.Return, wheel.Success)), s.wheelSignature(ctx, l.link, call.Function, wheel)
		}
	case ClientEvent:
		var result any
		if result, a.err = s.Fire(ctx, v, l.name, call.Function, call.Kwargs); a.err == nil {
			onMaster.Accepted("")
			a.finished = new(masterReturn(result, true))
		}
	default:
		a.published, a.err = l.Publish(ctx, call.Publication)
	}
	switch {
	case errors.Is(a.err, salt.ErrDenied):
		a.err = l.denial(l.request)
	case errors.Is(a.err, salt.ErrInvalid):
		a.err = invalid("", fmt.Sprintf("The master refused the request: %v.", a.err))
	}
	return a
}

// takeFinished records the result that came with the master's reply.
func (t *tracker) takeFinished(r *run, a reply) {
	if u := r.units[""]; u != nil && a.finished != nil {
		t.callers.answer(u, a.whole)
		if r.Job.Request.Verbatim != nil && qualified(r.Job.Client, r.Job.Function) == configDump {
			a.finished.Value = redact.Mask // its caller has it, and dashboards ask for it at each login
		}
		u.facts.Signature, a.finished.Value = a.signature, t.maskResult(r, r.masker, a.finished.Value)
		t.accept(u, *a.finished, time.Now())
	}
}

func denied(v Viewer, client string, call salt.Publication) error {
	who := "the master's external_auth does not let " + v.Name()
	if v.Narrowed() {
		who = "the API key's scope, or the master's external_auth, does not let " + v.Name()
	}
	switch client {
	case ClientLocal:
		return fmt.Errorf("%w: %s run %s, with these arguments, on all of %.200q", ErrForbidden, who, call.Function, Target{call.Target, call.TargetList})
	case ClientEvent:
		return fmt.Errorf("%w: %s may not fire %s", ErrForbidden, v.Name(), call.Function)
	}
	return fmt.Errorf("%w: %s call the %s function %s", ErrForbidden, who, client, call.Function)
}
