package jobs

import (
	"slices"

	"saltgate/internal/rules/diagnose"
)

// MasterPart is one master's part of a job in a cluster.
type MasterPart struct {
	Name string `json:"name"`
	// Error says why the master did not take its part, or why nobody knows.
	Error *diagnose.Finding `json:"error,omitempty"`
}

// AddMaster adds a part for a master. The one master outside a cluster has no name, and gets none.
func (j *Job) AddMaster(name string) {
	if name != "" {
		j.Masters = append(j.Masters, MasterPart{Name: name})
	}
}

// MasterNames is never empty: a job without parts is on the first master, which "" names.
func (j *Job) MasterNames() []string {
	if len(j.Masters) == 0 {
		return []string{""}
	}
	names := make([]string, len(j.Masters))
	for i, part := range j.Masters {
		names[i] = part.Name
	}
	return names
}

// MasterErrors lists the errors of the masters' parts, in order.
func (j *Job) MasterErrors() (all []*diagnose.Finding) {
	for _, part := range j.Masters {
		if part.Error != nil {
			all = append(all, part.Error)
		}
	}
	return all
}

// KeepMasters cuts a job down to what it has on some of its masters, and reports whether that is less.
func (j *Job) KeepMasters(keep func(master string) bool) bool {
	kept := slices.DeleteFunc(slices.Clone(j.Masters), func(part MasterPart) bool { return !keep(part.Name) })
	if len(kept) == len(j.Masters) {
		return false
	}
	j.Masters = kept
	j.SaltJobs = slices.DeleteFunc(slices.Clone(j.SaltJobs), func(s SaltJob) bool { return !keep(s.Master) })
	j.JID = nil
	if len(j.SaltJobs) > 0 {
		j.JID = new(j.SaltJobs[0].JID)
	}
	return true
}
