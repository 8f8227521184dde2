package jobs

import (
	"slices"
	"strings"
	"sync"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/rights"
)

// Viewer is a user with their rights.
type Viewer = rights.Viewer

// access is the one check of who may see a job. Reads, lists, counts and streams
// all go through it. It never changes, so events can share it.
type access struct {
	owner, credential, client string
	// functions has several entries for one of Salt's compound commands.
	functions []string
	args      []any // masked; a rule about a masked argument denies
	kwargs    value.Map
	// masters is never empty. Each decides for its own minions.
	masters []string

	packOnce sync.Once
	packed   []byte // see [subject.Pack]
}

func newAccess(rec *Record) *access {
	return &access{
		owner: rec.Owner, credential: rec.Credential, client: rec.Job.Client, functions: strings.Split(rec.Job.Function, ","),
		args: rec.Job.Request.Args, kwargs: rec.Job.Request.Kwargs, masters: rec.Job.masterNames(),
	}
}

// scope is how much of a job a viewer may see.
type scope int

const (
	seesNone scope = iota
	seesSome       // it depends on the minion
	seesAll
)

// ownedBy gives a narrowed API key only the jobs that it submitted, not all of its owner's.
func (a *access) ownedBy(v Viewer) bool {
	return a.owner != "" && a.owner == v.ID() && (!v.Narrowed() || a.credential == v.Credential())
}

func (a *access) each(allowed func(function string) bool) bool {
	return !slices.ContainsFunc(a.functions, func(f string) bool { return !allowed(f) })
}

func (a *access) scope(v Viewer, hasExtras bool) scope {
	whole := a.scopeOn(v.On(a.masters[0]), hasExtras)
	for _, master := range a.masters[1:] {
		if a.scopeOn(v.On(master), hasExtras) != whole {
			return seesSome
		}
	}
	return whole
}

func (a *access) scopeOn(v Viewer, hasExtras bool) scope {
	switch {
	case a.ownedBy(v) && !hasExtras, v.SeesAllJobs():
		return seesAll
	case a.client == ClientEvent:
		if v.SeesTag(strings.Join(a.functions, ",")) {
			return seesAll
		}
	case a.client != ClientLocal:
		if v.MayCall(a.client, a.functions[0], a.args, a.kwargs) {
			return seesAll
		}
	case a.each(func(f string) bool { return v.MayRunEverywhere(f, a.args, a.kwargs) }):
		return seesAll
	case a.ownedBy(v), a.each(v.MayRunSomewhere):
		return seesSome
	}
	return seesNone
}

// seesMinion decides for one minion of a job whose scope is seesSome.
func (a *access) seesMinion(v Viewer, b brief) bool {
	v = v.On(b.master)
	return a.ownedBy(v) && !b.extra || v.SeesAllJobs() || a.each(func(f string) bool { return v.MayRun(b.id, f, a.args, a.kwargs) })
}

// narrow cuts a job whose scope is seesSome down to the minions that the viewer may
// see, and reports whether anything is left. If so, visible is not nil.
func (a *access) narrow(v Viewer, job *Job, all []brief) (visible []brief, ok bool) {
	visible = []brief{}
	for _, b := range all {
		if a.seesMinion(v, b) {
			visible = append(visible, b)
		}
	}
	if len(visible) == 0 && !a.ownedBy(v) {
		return nil, false
	}
	fewer := len(a.masters) > 1 && job.keepShares(func(master string) bool { return a.scopeOn(v.On(master), false) != seesNone })
	if len(visible) == len(all) && !fewer {
		return visible, true
	}
	job.Partial, job.Rollout = true, nil
	summarize(job, visible)
	ids := make([]string, len(visible))
	for i, b := range visible {
		ids[i] = b.id
	}
	slices.Sort(ids)
	job.Minions = slices.DeleteFunc(slices.Clone(job.Minions), func(m Minion) bool {
		_, seen := slices.BinarySearch(ids, m.ID)
		return !seen
	})
	if job.TargetType != "glob" && !a.ownedBy(v) { // the target could name a hidden minion
		job.Target, job.TargetType = Target{List: ids}, targetList
		job.Request.Target, job.Request.TargetType = job.Target, job.TargetType
	}
	return visible, true
}
