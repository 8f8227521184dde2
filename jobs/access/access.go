// Package access decides who may see, run, cancel and approve a job. Reads, lists, counts and
// streams all go through its one check.
package access

import (
	"slices"
	"strings"
	"sync"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// Job holds what decides who may see one job. It never changes, so events can share it.
type Job struct {
	owner, credential, client string
	// functions has several entries for one of Salt's compound commands.
	functions []string
	args      []any // masked, plain values too; a rule about a masked argument denies
	kwargs    value.Map
	// masters is never empty. Each decides for its own minions.
	masters   []string
	omissions []jobs.Omission

	packOnce sync.Once
	packed   []byte // see [Subject.Pack]
}

// Of returns the access to a job.
func Of(rec *jobs.Record) *Job {
	job := &rec.Job
	a := &Job{
		owner: rec.Owner, credential: rec.Credential,
		client: job.Client, functions: strings.Split(job.Function, ","),
		masters: job.MasterNames(), omissions: rec.Omissions,
	}
	a.args, a.kwargs = redact.WithoutPlain(job.Request.Args, job.Request.Kwargs)
	for _, o := range rec.Omissions {
		if !slices.Contains(a.masters, o.Master) && job.Masters != nil {
			a.masters = append(a.masters, o.Master)
		}
	}
	return a
}

// Scope is how much of a job a viewer may see.
type Scope int

// The scopes.
const (
	SeesNone Scope = iota
	SeesSome       // it depends on the minion
	SeesAll
)

// OwnedBy gives a narrowed API key only the jobs that it submitted, not all of its owner's.
func (a *Job) OwnedBy(v jobs.Viewer) bool {
	return a.owner != "" && a.owner == v.ID() && (!v.Narrowed() || a.credential == v.Credential())
}

// Scope says how much of the job the viewer may see. hasExtras means that minions answered which
// the master had not listed, so that it has not checked the owner's right to them.
func (a *Job) Scope(v jobs.Viewer, hasExtras bool) Scope {
	first := a.scopeOn(v.On(a.masters[0]), hasExtras)
	for _, master := range a.masters[1:] {
		if a.scopeOn(v.On(master), hasExtras) != first {
			return SeesSome
		}
	}
	return first
}

// scopeOn is the scope on the one master whose rights the viewer holds.
func (a *Job) scopeOn(v jobs.Viewer, hasExtras bool) Scope {
	switch {
	case a.OwnedBy(v) && !hasExtras, v.SeesAllJobs():
		return SeesAll
	case a.client == jobs.ClientEvent:
		if v.SeesTag(strings.Join(a.functions, ",")) {
			return SeesAll
		}
	case a.client != jobs.ClientLocal:
		if v.MayCall(a.client, a.functions[0], a.args, a.kwargs) {
			return SeesAll
		}
	case a.everyFunction(func(f string) bool { return v.MayRunEverywhere(f, a.args, a.kwargs) }):
		return SeesAll
	case a.OwnedBy(v), a.everyFunction(v.MayRunSomewhere):
		return SeesSome
	}
	return SeesNone
}

func (a *Job) everyFunction(allowed func(function string) bool) bool {
	return !slices.ContainsFunc(a.functions, func(f string) bool { return !allowed(f) })
}

// seesMinion decides for one minion of a job whose scope is SeesSome.
func (a *Job) seesMinion(v jobs.Viewer, m jobs.MinionSummary) bool {
	v = v.On(m.Master)
	if a.OwnedBy(v) && !m.Extra || v.SeesAllJobs() {
		return true
	}
	return a.everyFunction(func(f string) bool { return v.MayRun(m.ID, f, a.args, a.kwargs) })
}

// Narrow cuts a job whose scope is SeesSome down to the minions that the viewer may
// see, and reports whether anything is left. If so, visible is not nil.
func (a *Job) Narrow(v jobs.Viewer, job *jobs.Job, all []jobs.MinionSummary) (visible []jobs.MinionSummary, ok bool) {
	visible = []jobs.MinionSummary{}
	for _, m := range all {
		if a.seesMinion(v, m) {
			visible = append(visible, m)
		}
	}
	if len(visible) == 0 && !a.OwnedBy(v) {
		return nil, false
	}
	seesMaster := func(master string) bool { return a.scopeOn(v.On(master), false) != SeesNone }
	fewerMasters := len(a.masters) > 1 && job.KeepMasters(seesMaster)
	omissions, fewerOmissions := a.Omissions(v)
	if len(visible) == len(all) && !fewerMasters && !fewerOmissions {
		return visible, true
	}
	job.Partial = true
	job.Rollout = nil
	job.SetLeftOut(omissions)
	if !a.OwnedBy(v) { // it could name a hidden minion
		job.Request.LeaveOut = nil
	}
	ids := make([]string, len(visible))
	for i, m := range visible {
		ids[i] = m.ID
	}
	slices.Sort(ids)
	if job.Error != nil && job.Error.Code == diagnose.NoFreePlace { // which names minions
		hidden := func(id string) bool { return !slices.Contains(ids, id) }
		job.Error = jobs.NoFreePlace(slices.DeleteFunc(job.Error.Evidence.Strings("minions"), hidden))
	}
	job.Summarize(visible)
	job.Minions = slices.DeleteFunc(slices.Clone(job.Minions), func(m jobs.Minion) bool {
		_, seen := slices.BinarySearch(ids, m.ID)
		return !seen
	})
	if job.TargetType != "glob" && !a.OwnedBy(v) { // the target could name a hidden minion
		job.Request = job.Request.OnMinions(ids)
		job.Target, job.TargetType = job.Request.Target, job.Request.TargetType
	}
	return visible, true
}

// Omissions returns as much as the viewer may see of what the job left out, and whether that is less than all.
func (a *Job) Omissions(v jobs.Viewer) (visible []jobs.Omission, fewer bool) {
	for _, o := range a.omissions {
		hidden := func(id string) bool { return !a.seesMinion(v, jobs.MinionSummary{ID: id, Master: o.Master}) }
		seen := o
		seen.Minions = slices.DeleteFunc(slices.Clone(o.Minions), hidden)
		// Minions that have no names may be any viewer's.
		isSeen := len(seen.Minions) > 0 || len(o.Minions) == 0 && a.scopeOn(v.On(o.Master), false) != SeesNone
		if isSeen {
			visible = append(visible, seen)
		}
		fewer = fewer || !isSeen || len(seen.Minions) < len(o.Minions)
	}
	return visible, fewer
}

// ScopeOfFunction says how much of others' jobs of a function the viewer sees on one master,
// whatever their arguments and minions: none of any, all of each, or something between.
func ScopeOfFunction(v jobs.Viewer, client, function string) Scope {
	a := Job{client: client, functions: strings.Split(function, ",")}
	scope := a.scopeOn(v, false)
	isCallOnMaster := client == jobs.ClientRunner || client == jobs.ClientWheel
	if scope == SeesNone && isCallOnMaster && v.MayCallWithSomeArgs(client, a.functions[0]) {
		return SeesSome
	}
	return scope
}
