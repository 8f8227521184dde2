package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// A job of a cluster has a share for each master that it goes to. One that is not staged has a
// publish for each, in the same order, and each master answers for its own.

// Share is one master's part in a job.
type Share struct {
	Name string `json:"name"`
	// Error says why the master did not take its part, or why nobody knows.
	Error *diagnose.Finding `json:"error,omitempty"`
}

// masterNames is never empty: a job without shares is on the first master.
func (j *Job) masterNames() []string {
	names := []string{""}
	for i, share := range j.Masters {
		names = append(names[:i], share.Name)
	}
	return names
}

// keepShares cuts a job down to what it has on some of its masters, and reports whether that is less.
func (j *Job) keepShares(keep func(master string) bool) bool {
	kept := slices.DeleteFunc(slices.Clone(j.Masters), func(s Share) bool { return !keep(s.Name) })
	if len(kept) == len(j.Masters) {
		return false
	}
	j.Masters, j.JID = kept, nil
	if j.SaltJobs = slices.DeleteFunc(slices.Clone(j.SaltJobs), func(s SaltJob) bool { return !keep(s.Master) }); len(j.SaltJobs) > 0 {
		j.JID = new(j.SaltJobs[0].JID)
	}
	return true
}

func sharesOf(links ...*link) (shares []Share) {
	for _, l := range links {
		if l.name != "" {
			shares = append(shares, Share{Name: l.name})
		}
	}
	return shares
}

// split reports a job that is sent at once to several masters.
func (r *run) split() bool { return !r.Staged && len(r.Job.Masters) > 1 }

// awaitsMaster reports that one of several masters has yet to say which minions it has.
func (r *run) awaitsMaster() bool {
	for p := range r.atOnce {
		if r.split() && p.Published.IsZero() {
			return true
		}
	}
	return false
}

// awaitsNames reports that more minions may yet be named.
func (r *run) awaitsNames() bool {
	for p := range r.atOnce {
		if !p.holdUntil.IsZero() {
			return true
		}
	}
	return false
}

// atOnce yields the publishes of a job that is not staged. Those of a rollout can be thousands.
func (r *run) atOnce(yield func(*publish) bool) {
	for i := 0; !r.Staged && i < len(r.publishes); i++ {
		if !yield(r.publishes[i]) {
			return
		}
	}
}

// bind gives a run's publishes their masters. Those of a staged job get theirs as they are sent.
func (t *tracker) bind(r *run) {
	r.access = newAccess(&r.Record)
	for i, name := range r.Job.masterNames() {
		if i == 0 || r.split() {
			r.publishNumbered(i).link = t.linkOf(name)
		}
	}
}

// publishOn returns the publish of a job that is not staged to a master.
func (r *run) publishOn(master string) *publish {
	return r.publishes[max(slices.IndexFunc(r.Job.Masters, func(s Share) bool { return s.Name == master }), 0)]
}

// publishOf returns the publish that got a jid from a master, or nil.
func (r *run) publishOf(l *link, jid string) *publish {
	if p := l.publishes[jid]; p != nil && p.run == r {
		return p
	}
	return nil
}

// blame sets, or clears, the error of a whole publish. It edits a copy, because events share the old list.
func (r *run) blame(p *publish, why *diagnose.Finding) {
	if !r.split() {
		r.Job.Error = why
		return
	}
	r.Job.Masters = slices.Clone(r.Job.Masters)
	r.Job.Masters[p.number].Error = why
}

// shareErrors lists those of the masters, in order.
func (j *Job) shareErrors() (all []*diagnose.Finding) {
	for _, share := range j.Masters {
		if share.Error != nil {
			all = append(all, share.Error)
		}
	}
	return all
}

// refuse ends the share of a master that did not take it, in a job that others did.
func (t *tracker) refuse(r *run, p *publish, expected []string, err error, now time.Time) {
	why := refusal(p.link.name, err)
	r.blame(p, why)
	t.start(r, p, salt.Published{}, now)
	if why.Code != diagnose.MasterLost {
		return
	}
	for _, id := range expected {
		if r.units[id] == nil {
			t.end(t.addUnit(r, p, id), diagnose.Verdict{Status: diagnose.Failed, Error: why}, now)
		}
	}
	slices.SortFunc(r.order, compareUnits)
}

func refusal(master string, err error) *diagnose.Finding {
	finding := func(code diagnose.Code, what string) *diagnose.Finding {
		return diagnose.NewFinding(code, diagnose.Confirmed, diagnose.No, fmt.Sprintf("The master %s %s.", master, what), "master", master)
	}
	_, isInvalid := errors.AsType[*InvalidError](err)
	switch {
	case errors.Is(err, errUnasked):
		return finding(diagnose.CredentialsExpired, "was out of reach at your login, so nothing was sent through it").
			WithHint("Log in again, then run the job there.")
	case errors.Is(err, ErrForbidden):
		return finding(diagnose.NotAuthorized, "refused its part of the job: its external_auth does not allow it")
	case errors.Is(err, ErrClientDisabled):
		return finding(diagnose.NotAuthorized, "has not enabled this client").WithHint("Add it to netapi_enable_clients in that master's config.")
	case errors.Is(err, salt.ErrAuthentication):
		return finding(diagnose.CredentialsExpired, "does not take this session or key, so nothing was sent through it").
			WithHint("Log in again, then run the job there. An API key or a single sign-on needs its eauth module on that master.")
	case isInvalid:
		return finding(diagnose.InvalidArguments, "refused the form of the job").With("refusal", err.Error())
	case errors.Is(err, salt.ErrBusy):
		return finding(diagnose.MasterLost, "was too busy to take its part, so nothing was sent through it").WithHint("Rerun the failed minions.")
	}
	return notSentTo(master)
}

func notSentTo(master string) *diagnose.Finding {
	return diagnose.NewFinding(diagnose.MasterLost, diagnose.Confirmed, diagnose.No,
		fmt.Sprintf("The master %s was out of reach, so nothing was sent through it.", master), "master", master).
		WithHint("GET /v1/masters says what is wrong. Rerun the failed minions when it is back.")
}

// worstRefusal picks the error for a job that no master took. One that ends the session must be every master's.
func worstRefusal(replies []reply) (err error) {
	for _, a := range replies {
		if !errors.Is(a.err, salt.ErrAuthentication) {
			err = cmp.Or(err, a.err)
		}
	}
	return cmp.Or(err, replies[0].err)
}
