package jobs

import (
	"slices"
	"strings"

	"saltgate/internal/rules/diagnose"
)

// Kind is what a job shares with many others. The store finds jobs by it.
type Kind struct {
	Owner, User, Origin, Client, Function, Status, Phase string
	Causes                                               []string // codes, in order
	// Doubtful means that some of the job's minions, taken alone, may have the status unknown.
	Doubtful bool
}

// Kind returns the job's kind as it is now.
func (rec *Record) Kind() Kind {
	job := &rec.Job
	k := Kind{
		Owner: rec.Owner, User: job.User, Origin: job.Origin, Client: job.Client, Function: job.Function,
		Status: string(job.Status), Phase: job.Phase, Doubtful: job.Counts.Unknown > 0 || job.Error != nil || job.shareErrors() != nil,
	}
	for _, cause := range job.Causes {
		k.Causes = append(k.Causes, string(cause.Code))
	}
	slices.Sort(k.Causes)
	return k
}

// mayShow reports whether the job, or some of its minions taken alone, can have the status.
func (k *Kind) mayShow(status string) bool {
	switch whole := diagnose.Status(k.Status); {
	case status == "" || status == k.Status:
		return true
	case k.Client != ClientLocal || !whole.Ended() || whole == diagnose.Succeeded:
		return false
	case status == string(diagnose.Unknown):
		return k.Doubtful
	case status == string(diagnose.Failed):
		return whole == diagnose.Canceled || k.Doubtful
	}
	return status == string(diagnose.Succeeded)
}

// admitted returns a test that passes each kind of job that [access.scope] may let the viewer
// see with the status. It only spares the store the rest.
func (s *Service) admitted(v Viewer, status string) func(*Kind) bool {
	known := map[[2]string]bool{}
	return func(k *Kind) bool {
		if !k.mayShow(status) {
			return false
		}
		key := [2]string{k.Client, k.Function}
		allowed, asked := known[key]
		if !asked {
			allowed = slices.ContainsFunc(s.links, func(l *link) bool { return maySeeSome(v.On(l.name), k.Client, k.Function) })
			known[key] = allowed
		}
		return allowed || k.Owner == v.ID()
	}
}

func maySeeSome(v Viewer, client, function string) bool {
	a := access{functions: strings.Split(function, ",")}
	switch {
	case v.SeesAllJobs():
		return true
	case client == ClientLocal:
		return a.each(v.MayRunSomewhere)
	case client == ClientEvent:
		return v.SeesTag(function)
	}
	return v.MayCallWithSomeArgs(client, a.functions[0])
}
