package jobs

import (
	"time"

	"github.com/oklog/ulid/v2"

	"saltgate/internal/rules/diagnose"
)

// The clients.
const (
	ClientLocal  = "local"
	ClientRunner = "runner"
	ClientWheel  = "wheel"
	// ClientEvent is a fired event that waits for approval. Its function is the tag.
	ClientEvent = "event"
)

// Where a job came from.
const (
	OriginAPI           = "api"
	OriginSaltAPI       = "salt-api"
	OriginChat          = "chat"
	OriginMaster        = "master" // the CLI, or anything else that asked the master
	OriginMinion        = "minion" // salt-call or a schedule
	OriginReactor       = "reactor"
	OriginOrchestration = "orchestration"
)

// Origins lists where a job can come from.
func Origins() []string {
	return []string{OriginAPI, OriginSaltAPI, OriginChat, OriginMaster, OriginMinion, OriginReactor, OriginOrchestration}
}

// ReactorUser is the name under which Salt's reactor starts runners and wheels.
const ReactorUser = "Reactor"

// The phases, which refine a job's status.
const (
	PhaseAwaitingApproval = "awaiting_approval"
	PhasePaused           = "paused"    // a rollout waits out its pause, or for the master
	PhaseCanceling        = "canceling" // its processes are being ended
)

// Job is a job as clients see it. Its JSON is both the API and the stored form.
type Job struct {
	ID       string          `json:"id"`
	JID      *string         `json:"jid"`
	Status   diagnose.Status `json:"status"`
	Phase    string          `json:"phase,omitempty"`
	Ended    bool            `json:"ended"`
	Revision int64           `json:"revision"`

	Client     string `json:"client"`
	Function   string `json:"function"`
	Target     Target `json:"target,omitzero"`
	TargetType string `json:"target_type,omitempty"`
	User       string `json:"user"`
	// Eauth is empty for a job from outside Saltgate, which has no owner.
	Eauth  string `json:"eauth,omitempty"`
	Origin string `json:"origin"`
	// Parent is the job that this one reruns, or the orchestration that started it.
	Parent *string `json:"parent"`
	// ParentCertainty is set where the parent is an orchestration.
	ParentCertainty diagnose.Certainty `json:"parent_certainty,omitempty"`
	Reaction        *ReactionLink      `json:"reaction,omitempty"`
	// Schedule is the name of the Salt schedule that ran the job.
	Schedule string `json:"schedule,omitempty"`
	// StartUnknown means that the job was first heard of by its return, which does not say when it began.
	StartUnknown bool `json:"start_unknown,omitempty"`

	Labels    map[string]string `json:"labels"`
	Sensitive bool              `json:"sensitive"`
	Request   Request           `json:"request"` // masked
	// DryRun is set if the true request asks to change nothing. Read it with [Job.IsDryRun].
	DryRun bool `json:"dry_run"`
	// Masters are those of a cluster that the job goes to.
	Masters  []MasterPart `json:"masters,omitempty"`
	SaltJobs []SaltJob    `json:"salt_jobs"`

	CreatedAt time.Time  `json:"created_at"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	Deadline  *time.Time `json:"deadline"`
	Cancel    *Cancel    `json:"cancel,omitempty"`
	Approval  *Approval  `json:"approval,omitempty"`
	Rollout   *Rollout   `json:"rollout,omitempty"`

	Counts Counts  `json:"counts"`
	Causes []Cause `json:"causes"`
	// RootCauses are the largest groups of minions with one fault, and RootCausesOmitted counts the other groups.
	RootCauses        []RootCause `json:"root_causes,omitzero"`
	RootCausesOmitted int         `json:"root_causes_omitted,omitempty"`
	// LeftOut names the minions that the job was meant for, or may have been, and was not sent to.
	LeftOut []string `json:"left_out,omitempty"`
	// Partial means that the reader's rights hide some minions. The status, counts
	// and causes then cover only the rest.
	Partial bool `json:"partial,omitempty"`

	// Outcome is that of a runner or wheel. A local job has only an Error here, and
	// only when it reached no minion.
	Outcome

	// Steps are those of an orchestration.
	Steps []Step `json:"steps,omitempty"`

	// Minions is left out of lists and of job.ended. In job.updated it holds the
	// minions that changed.
	Minions          []Minion `json:"minions,omitzero"`
	MinionsTruncated bool     `json:"minions_truncated,omitempty"`
}

// NewID returns an id for a new job. Ids sort by time.
func NewID() string { return "j_" + ulid.Make().String() }

// Stamp returns a time as the API shows it.
func Stamp(t time.Time) *time.Time { return new(t.UTC().Truncate(time.Microsecond)) }

// IsLocal reports whether the job runs on minions, and not on the master.
func (j *Job) IsLocal() bool { return j.Client == ClientLocal }

// IsOver reports whether the job has ended and nothing of it is still being stopped.
func (j *Job) IsOver() bool { return j.Ended && j.Phase == "" }

// Took is the time from the job's beginning to its end. A job that a minion began is created by its return.
func (j *Job) Took() (took time.Duration, isKnown bool) {
	if j.EndedAt == nil || j.StartUnknown {
		return 0, false
	}
	if j.StartedAt != nil && j.StartedAt.Before(j.CreatedAt) {
		return j.EndedAt.Sub(*j.StartedAt), true
	}
	return j.EndedAt.Sub(j.CreatedAt), true
}

// MayBeRunningOn lists those of the job's inline minions on which it may outlive its verdict.
func (j *Job) MayBeRunningOn() (ids []string) {
	for _, m := range j.Minions {
		if m.MayBeRunning {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// WithoutNulls fills the lists and maps that the API never gives as null, and what an older record lacks.
func (j Job) WithoutNulls() Job {
	j.DryRun = j.IsDryRun()
	if j.Warnings == nil {
		j.Warnings = []*diagnose.Finding{}
	}
	if j.Causes == nil {
		j.Causes = []Cause{}
	}
	if j.RootCauses == nil {
		j.RootCauses = []RootCause{}
	}
	if j.SaltJobs == nil {
		j.SaltJobs = []SaltJob{}
	}
	if j.Labels == nil {
		j.Labels = map[string]string{}
	}
	return j
}

// Submitted is a job that has been acknowledged.
type Submitted struct {
	Job *Job
	// Replayed means that the idempotency key had made this job before.
	Replayed bool
	// Created is the job as it was before anything was sent.
	Created *Job
	// Cursor is the event log's at that time. It is empty if that is not known.
	Cursor string
}

// ReactionLink names the reaction that caused a job.
type ReactionLink struct {
	ID        string             `json:"id"`
	Certainty diagnose.Certainty `json:"certainty"`
}

// Step is one step of an orchestration.
type Step struct {
	// ID is the step's name while it is inferred, since Salt announces only that.
	ID       string          `json:"id"`
	Function string          `json:"function,omitempty"`
	Target   Target          `json:"target,omitzero"`
	Status   diagnose.Status `json:"status"`
	// Certainty is confirmed once Salt itself has reported the step's end.
	Certainty diagnose.Certainty `json:"certainty"`
	Changed   bool               `json:"changed"`
	Comment   string             `json:"comment,omitempty"`
	Duration  float64            `json:"duration_ms,omitempty"`
	// JID and Job name the job that the step started.
	JID   string            `json:"jid,omitempty"`
	Job   string            `json:"job,omitempty"`
	Error *diagnose.Finding `json:"error,omitempty"`
}

// SaltJob is one publish that was made for a job.
type SaltJob struct {
	Master string `json:"master"`
	JID    string `json:"jid"`
}

// Cancel records who asked to end a job.
type Cancel struct {
	User        string    `json:"user"`
	RequestedAt time.Time `json:"requested_at"`
}

// Counts are a job's minions by status.
type Counts struct {
	Total     int `json:"total"`
	Pending   int `json:"pending"`
	Running   int `json:"running"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Canceled  int `json:"canceled"`
	Unknown   int `json:"unknown"`
	Skipped   int `json:"skipped"`
	Changed   int `json:"changed"`
	// Stalled counts those of the running minions that have the warning stalled.
	Stalled int `json:"stalled,omitempty"`
}

// Cause groups the minions that have one error code.
type Cause struct {
	Code    diagnose.Code `json:"code"`
	Message string        `json:"message"`
	Hint    string        `json:"hint"`
	// Certainty is confirmed only if it is so on every minion of the group.
	Certainty diagnose.Certainty `json:"certainty"`
	Count     int                `json:"count"`
	Minions   []string           `json:"minions"` // a sample
}
