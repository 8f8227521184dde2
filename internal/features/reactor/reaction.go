package reactor

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// NothingToDo is the status of rules that are proved to have asked for nothing.
const NothingToDo diagnose.Status = "nothing_to_do"

// ErrNotFound means that no reaction that the viewer may see has the id.
var ErrNotFound = errors.New("no such reaction")

// Reaction is what one event caused, as clients see it.
type Reaction struct {
	ID           string          `json:"id"`
	Tag          string          `json:"tag"`
	Event        json.RawMessage `json:"event"` // masked
	EventOmitted bool            `json:"event_omitted,omitempty"`
	// User and Eauth are set only for an event that was fired through Saltgate.
	User   string `json:"user,omitempty"`
	Eauth  string `json:"eauth,omitempty"`
	Minion string `json:"minion,omitempty"`
	Master string `json:"master,omitempty"` // in a cluster

	Mode      Mode               `json:"mode"`
	Status    diagnose.Status    `json:"status"`
	Ended     bool               `json:"ended"`
	Revision  int64              `json:"revision"`
	Certainty diagnose.Certainty `json:"certainty"`
	Error     *diagnose.Finding  `json:"error"`
	Note      string             `json:"note,omitempty"`

	Rules         []RuleFile `json:"rules"`
	Steps         []Step     `json:"steps"`
	Jobs          []jobs.Job `json:"jobs"`
	JobsTruncated bool       `json:"jobs_truncated,omitempty"`
	Partial       bool       `json:"partial,omitempty"`

	CreatedAt time.Time  `json:"created_at"`
	EndedAt   *time.Time `json:"ended_at"`
}

// Fine reports whether the reaction has ended with nothing wrong or in doubt.
func (r *Reaction) Fine() bool { return r.Status == diagnose.Succeeded || r.Status == NothingToDo }

// RuleFile is one file of a rule that matched. Its Error is the file's own, not that of a step.
type RuleFile struct {
	Pattern string            `json:"pattern"`
	File    string            `json:"file"`
	Status  diagnose.Status   `json:"status"`
	Error   *diagnose.Finding `json:"error,omitempty"`
}

// Step is one call that a rule asked for.
type Step struct {
	Rule     int               `json:"rule"`
	Name     string            `json:"name,omitempty"`
	Client   string            `json:"client,omitempty"`
	Function string            `json:"function,omitempty"`
	Status   diagnose.Status   `json:"status"`
	Job      string            `json:"job,omitempty"`
	Error    *diagnose.Finding `json:"error,omitempty"`
}

// Record is a reaction as it is stored: the facts, and the verdict that follows from them.
// Its Steps and Jobs stay empty, since they depend on the reader.
type Record struct {
	Reaction
	Owner string `json:"owner,omitempty"`
	// Cause is the event's tag and stamp. It is empty until the bus shows the event.
	Cause  string `json:"cause,omitempty"`
	Trace  string `json:"trace,omitempty"`
	Engine string `json:"engine,omitempty"` // the run of the engine that should react
	// Complete means that no further call is waited for.
	Complete bool   `json:"complete,omitempty"`
	Calls    []Call `json:"calls,omitempty"`
	// Lost is set when Saltgate gave up waiting to learn which calls there are.
	Lost *Loss `json:"lost,omitempty"`

	Position  int64 `json:"-"` // in the store
	transient `json:"-"`
}

// transient is what a record has only while it is in memory.
type transient struct {
	masker       *redact.Masker // knows the secrets of the event
	missedEvents bool           // events were missed while it was open
	engineGoneAt time.Time
	guess        *guess
}

// Call is what is known of one step.
type Call struct {
	Step
	State    string    `json:"state,omitempty"` // the kind of its furthest trace
	Since    time.Time `json:"since"`
	JID      string    `json:"jid,omitempty"`
	Children []string  `json:"children,omitempty"` // jids
	// Outcome is its job's, or why it has none.
	Outcome *Outcome `json:"outcome,omitempty"`
	Lost    *Loss    `json:"lost,omitempty"`
}

// Outcome is how a call stands.
type Outcome struct {
	Status diagnose.Status   `json:"status"`
	Error  *diagnose.Finding `json:"error,omitempty"`
}

// Loss says why an outcome is not known. An outcome that comes after all replaces it.
type Loss struct {
	Error *diagnose.Finding `json:"error,omitempty"`
	Note  string            `json:"note,omitempty"`
}

// snapshot returns a copy that later changes leave alone.
func (r *Record) snapshot() Record {
	copied := *r
	copied.Rules, copied.Calls = slices.Clone(r.Rules), slices.Clone(r.Calls)
	copied.transient = transient{}
	return copied
}

// Query selects records, newest first. Zero fields select all.
type Query struct {
	ID, Trace, Cause, Status string
	Open                     bool
	Since                    time.Time
	Before                   int64 // a position
	Limit                    int
}

// Store keeps reactions.
type Store interface {
	// CommitReactions adds or replaces records, all or none, and then adds the events to the log.
	CommitReactions(ctx context.Context, records []Record, toLog []events.Event) error
	DeleteReaction(ctx context.Context, id string) error
	Reactions(ctx context.Context, q Query) ([]Record, error)
	// PruneReactions deletes those that ended before a time, and the ended ones beyond the newest keep.
	PruneReactions(ctx context.Context, before time.Time, keep int) error
}
