package jobs

import (
	"slices"

	"saltgate/internal/rules/diagnose"
)

// Kind is what a job shares with many others. The store finds jobs by it.
type Kind struct {
	Owner, User, Origin, Client, Function, Status, Phase string

	Causes []string // codes, in order
	// MayHaveUnknown means that some of the job's minions, taken alone, may have the status unknown.
	MayHaveUnknown bool
}

// Kind returns the job's kind as it is now.
func (rec *Record) Kind() Kind {
	job := &rec.Job
	k := Kind{
		Owner: rec.Owner, User: job.User, Origin: job.Origin, Client: job.Client, Function: job.Function,
		Status: string(job.Status), Phase: job.Phase,
		MayHaveUnknown: job.Counts.Unknown > 0 || job.Error != nil || job.MasterErrors() != nil || job.HasCause(diagnose.LeftOut),
	}
	for _, cause := range job.Causes {
		k.Causes = append(k.Causes, string(cause.Code))
	}
	slices.Sort(k.Causes)
	return k
}

// MayShow reports whether the job, or some of its minions taken alone, can have the status.
func (k *Kind) MayShow(status string) bool {
	whole := diagnose.Status(k.Status)
	switch {
	case status == "" || status == k.Status:
		return true
	case k.Client != ClientLocal || !whole.Ended() || whole == diagnose.Succeeded:
		return false
	case status == string(diagnose.Unknown):
		return k.MayHaveUnknown
	case status == string(diagnose.Failed):
		return whole == diagnose.Canceled || k.MayHaveUnknown
	}
	return status == string(diagnose.Succeeded)
}
