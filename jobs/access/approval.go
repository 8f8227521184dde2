package access

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/jobs"
)

// CheckDecide says why the viewer may not approve or deny a job, if so. job is as the viewer sees
// it, and owner is its owner's id. minions is called only if the job's minions matter.
func CheckDecide(v jobs.Viewer, job *jobs.Job, owner string, minions func() ([]jobs.MinionRecord, error)) error {
	switch {
	case job.Approval == nil:
		return fmt.Errorf("%w: it needs none", jobs.ErrNotAwaitingApproval)
	case owner == v.ID() || samePerson(job.User, v.Name()):
		return fmt.Errorf("%w: a second person must decide; to withdraw your own job, cancel it", jobs.ErrForbidden)
	case v.Automated():
		return fmt.Errorf("%w: a person must decide, not an API key", jobs.ErrForbidden)
	case job.Partial:
		return fmt.Errorf("%w: an approver must be able to see all of the job's minions", jobs.ErrForbidden)
	}
	for _, approvers := range job.Approval.Approvers {
		if len(approvers) == 0 {
			if err := checkMayRunAll(v, job, minions); err != nil {
				return err
			}
		} else if !isListed(v, approvers, job.MasterNames()) {
			return fmt.Errorf("%w: the job needs one of %s", jobs.ErrForbidden, strings.Join(approvers, ", "))
		}
	}
	return nil
}

func checkMayRunAll(v jobs.Viewer, job *jobs.Job, minions func() ([]jobs.MinionRecord, error)) error {
	if mayRunEverywhere(v, job) {
		return nil
	}
	all, err := minions()
	if err != nil {
		return err
	}
	if !MayRunOnAll(v, job.Request, all) {
		return fmt.Errorf("%w: an approver must have the right to run the job", jobs.ErrForbidden)
	}
	return nil
}

// mayRunEverywhere spares a list of waiting jobs the reading of their minions.
func mayRunEverywhere(v jobs.Viewer, job *jobs.Job) bool {
	for _, master := range job.MasterNames() {
		denied := func(call jobs.Request) bool {
			return !v.On(master).MayRunEverywhere(call.Function, call.Args, call.Kwargs)
		}
		if !job.IsLocal() || slices.ContainsFunc(job.Request.Calls(), denied) {
			return false
		}
	}
	return true
}

// CheckReadRequest says why the viewer may not read a job's request without its masks, if so. It takes what [CheckDecide] does.
func CheckReadRequest(v jobs.Viewer, job *jobs.Job, owner string, minions func() ([]jobs.MinionRecord, error)) error {
	switch {
	case v.Automated():
		return fmt.Errorf("%w: the true request takes a login, not an API key", jobs.ErrForbidden)
	case owner == v.ID():
		return nil
	case !job.AwaitsApproval():
		return fmt.Errorf("%w: the true request is for the job's owner, and for its approvers while it waits", jobs.ErrForbidden)
	}
	if err := CheckDecide(v, job, owner, minions); err != nil {
		return err
	}
	// Whoever may decide is in every list that names anyone.
	isNamed := slices.ContainsFunc(job.Approval.Approvers, func(approvers []string) bool { return len(approvers) > 0 })
	if job.Sensitive && !isNamed {
		return fmt.Errorf("%w: the job is sensitive, so only approvers whom a rule names can read its arguments", jobs.ErrForbidden)
	}
	return nil
}

// isListed takes the viewer's own name, or a group that each of the masters knows them by.
func isListed(v jobs.Viewer, approvers, masters []string) bool {
	if slices.Contains(approvers, v.ID()) {
		return true
	}
	listedGroup := func(group string) bool { return slices.Contains(approvers, group+"%") }
	for _, master := range masters {
		if !slices.ContainsFunc(v.On(master).Groups(), listedGroup) {
			return false
		}
	}
	return true
}

// samePerson takes alice in one backend and alice@example.com in another for one person.
func samePerson(a, b string) bool {
	a, domainA, _ := strings.Cut(a, "@")
	b, domainB, _ := strings.Cut(b, "@")
	return strings.EqualFold(a, b) && (domainA == "" || domainB == "" || strings.EqualFold(domainA, domainB))
}
