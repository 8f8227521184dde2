package jobs

import (
	"encoding/json"
	"time"

	"saltgate/internal/base/paging"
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

	Labels    map[string]string `json:"labels"`
	Sensitive bool              `json:"sensitive"`
	Request   Request           `json:"request"` // masked
	// Masters are those of a cluster that the job goes to.
	Masters  []Share   `json:"masters,omitempty"`
	SaltJobs []SaltJob `json:"salt_jobs"`

	CreatedAt time.Time  `json:"created_at"`
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	Deadline  *time.Time `json:"deadline"`
	Cancel    *Cancel    `json:"cancel,omitempty"`
	Approval  *Approval  `json:"approval,omitempty"`
	Rollout   *Rollout   `json:"rollout,omitempty"`

	Counts Counts  `json:"counts"`
	Causes []Cause `json:"causes"`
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

// Outcome is what came of a function in one place.
type Outcome struct {
	Retcode *int `json:"retcode,omitempty"`
	// Result is absent until there is a return. It can be null or false.
	Result json.RawMessage `json:"result,omitempty"`
	// ResultOmitted means that there is a result, but it is too large for this
	// reply or belongs to a sensitive job's owner.
	ResultOmitted bool                  `json:"result_omitted,omitempty"`
	ResultBytes   int                   `json:"result_bytes,omitempty"`
	Error         *diagnose.Finding     `json:"error,omitempty"`
	Warnings      []*diagnose.Finding   `json:"warnings"`
	Termination   *diagnose.Termination `json:"termination,omitempty"`
	// MayBeRunning means that Saltgate stopped waiting, but the work may go on.
	MayBeRunning bool `json:"may_be_running,omitempty"`
}

// Minion is one minion's part of a job.
type Minion struct {
	ID        string          `json:"id"`
	Status    diagnose.Status `json:"status"`
	Changed   bool            `json:"changed"`
	StartedAt *time.Time      `json:"started_at,omitempty"`
	EndedAt   *time.Time      `json:"ended_at,omitempty"`
	Progress  *Progress       `json:"progress,omitempty"`
	// Master is the one of a cluster through which the job goes to this minion.
	Master string `json:"master,omitempty"`
	// JID is that of the publish that went to this minion, in a rollout.
	JID string `json:"jid,omitempty"`
	// Companion is the version that a companion sync found.
	Companion string `json:"companion,omitempty"`
	Outcome
	// Output is the end of the live output. Only a read of one minion has it.
	Output []Output `json:"output,omitempty"`
}

// Progress counts the states of a state run. It is the data of minion.progress.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// Last is the state that finished last.
	Last *diagnose.State `json:"last,omitempty"`
	// Running is the id of the state that runs now, where the companion tells.
	Running string `json:"running,omitempty"`
}

// Output is a piece of a command's live output. It is the data of minion.output.
type Output struct {
	Stream string `json:"stream"` // stdout or stderr
	Text   string `json:"text"`
	State  string `json:"state,omitempty"`
	// OmittedBytes counts what was left out just after this piece.
	OmittedBytes int64 `json:"omitted_bytes,omitempty"`
}

// Warning is the data of minion.warning.
type Warning struct {
	*diagnose.Finding
	// Cleared means that an earlier warning of this code no longer holds.
	Cleared bool `json:"cleared"`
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

// Page is one page of a list.
type Page[T any] = paging.Page[T]
