package jobs

import (
	"context"
	"reflect"
	"time"

	"saltgate/events"
	"saltgate/internal/rules/diagnose"
)

// Store keeps the history. Only the service's one loop commits.
type Store interface {
	// Commit writes the batch whole or not at all, and then adds its events to the log. It is on
	// disk when Commit returns. Events alone may not reach the disk, and so show nothing of it.
	Commit(ctx context.Context, b Batch) error
	// Settle returns when the log holds the events of all commits that have returned, on any gateway.
	Settle(ctx context.Context) error
	// Read calls read with a view of one moment.
	Read(ctx context.Context, read func(Reader) error) error
	// Prune deletes the ended jobs that ended before the time or are not among the
	// newest keep, except those whose idempotency key is newer than keysSince.
	Prune(ctx context.Context, before time.Time, keep int, keysSince time.Time) (deleted int, err error)
}

// Reader reads the history.
type Reader interface {
	// Job finds a job by its id or its jid. It fails with [ErrNotFound].
	Job(id string) (Record, error)
	// JobByKey finds the newest job that was given an idempotency key since the
	// time. It fails with [ErrNotFound].
	JobByKey(owner, key string, since time.Time) (Record, error)
	// Jobs lists jobs, newest first, without their SealedRequest.
	Jobs(q Query) ([]Record, error)
	// Histogram counts jobs without reading them, by the number of their bucket.
	Histogram(h Histogram) (map[int]int, error)
	// Unsettled lists the ids of open jobs, and of those that ended since the time
	// and lack a return that could still come.
	Unsettled(since time.Time) ([]string, error)
	// Parts lists a job's parts, without Result and Output.
	Parts(id string, q PartQuery) ([]Part, error)
	// Payload returns a part's Result and Output.
	Payload(id, minion string) (result, output []byte, err error)
	Sightings() (map[string]Sighting, error)
}

// Record is a stored job. Whatever is secret in it is masked or sealed.
type Record struct {
	// Job has no Minions and no Result.
	Job   Job    `json:"job"`
	Owner string `json:"owner,omitempty"` // the viewer's ID; empty for a job from outside
	// Extras counts the parts that have Extra set.
	Extras int `json:"extras,omitempty"`
	// Fingerprint tells whether a request with the same Key is the same request.
	Fingerprint string `json:"fingerprint,omitempty"`
	// SyncsCompanion marks a job that ends by asking each minion for the companion's version.
	SyncsCompanion bool `json:"syncs_companion,omitempty"`

	// Credential names the session or API key that submitted the job. It is no secret.
	Credential string `json:"credential,omitempty"`
	// Staged marks a job that is sent later or in parts. Publishes counts those begun.
	Staged    bool `json:"staged,omitempty"`
	Publishes int  `json:"publishes,omitempty"`
	// Restored marks a staged job that was open when a backup was made, in that backup.
	Restored bool `json:"restored,omitempty"`
	// Sends has the publishes that have been answered, of a job that went to several masters at once.
	Sends []Sent `json:"sends,omitempty"`
	// StepsJID is the jid in the tags of an orchestration's steps, if it is not the job's own.
	StepsJID string `json:"steps_jid,omitempty"`

	Key           string `json:"-"` // for idempotency
	SealedRequest []byte `json:"-"` // the true request
	Unsettled     bool   `json:"-"` // see [Reader.Unsettled]
	Position      int64  `json:"-"` // in the history; set by the store
}

// Part is one minion's share of a stored job. A runner or wheel has one part,
// whose id is empty.
type Part struct {
	// Minion has no Result and no Output. For a sensitive job it holds only what
	// others may see, and Sealed holds the whole.
	Minion Minion `json:"minion"`
	Sealed []byte `json:"sealed,omitempty"`
	// Extra means that the minion answered though the master had not listed it, so
	// the master has not checked the owner's right to it.
	Extra     bool `json:"extra,omitempty"`
	Returned  bool `json:"returned,omitempty"`
	HasOutput bool `json:"has_output,omitempty"`
	// MinionJID is the jid that the minion knows a salt-call by.
	MinionJID string `json:"minion_jid,omitempty"`
	// Sent is set for a minion of a staged job, from just before the job is sent to it.
	Sent *Sent `json:"sent,omitempty"`

	// Result and Output are JSON, sealed for a sensitive job. In a commit, nil
	// leaves the stored one as it is.
	Result, Output []byte `json:"-"`
}

// Untouched reports a part that is pending and holds nothing but its minion's id.
func (p *Part) Untouched() bool {
	rest := *p
	rest.Minion.ID, rest.Minion.Status = "", ""
	return p.Minion.Status == diagnose.Pending && reflect.ValueOf(&rest).Elem().IsZero()
}

// Sent is the publish that goes to a minion. At is nil until the master has answered.
type Sent struct {
	Publish int        `json:"publish"`
	JID     *string    `json:"jid,omitempty"`
	At      *time.Time `json:"at,omitempty"`
}

// Batch is one commit.
type Batch struct {
	Changes   []Change
	Deleted   []string // ids of jobs that the master refused
	Sightings map[string]Sighting
	// Events tell of the batch, and reach the streams once it is on disk. The history
	// does not keep them, and Commit must neither change them nor hold on to them.
	Events []events.Event
	// Places says, by master, how far into its bus the batch goes. A cluster's next leader reads on from there.
	Places map[string]string
}

// Empty reports that the batch changes nothing in the history.
func (b Batch) Empty() bool { return len(b.Changes)+len(b.Deleted)+len(b.Sightings) == 0 }

// Change is a new or changed job, with those of its parts that changed.
type Change struct {
	Record Record
	Parts  []Part
	// Update means that the job has been stored before. If it has been pruned since, it stays so.
	Update bool
}

// Query selects stored jobs. Zero fields select all.
type Query struct {
	Status, User, Minion, Origin, Cause, Client, Parent, Phase string
	Function                                                   string   // a glob
	Labels                                                     []string // each "name" or "name=value"
	Since, Until                                               time.Time
	Before                                                     int64            // a Position
	Admits                                                     func(*Kind) bool // must not modify the kind
	Limit                                                      int
}

// Histogram selects the jobs of some kinds that were created in a period. Bucket 0 begins at
// Origin, and each is Width wide, in whole microseconds.
type Histogram struct {
	Admits               func(*Kind) bool
	Since, Until, Origin time.Time
	Width                time.Duration
}

// PartQuery selects a job's parts, in the order of their ids. Zero fields select all.
type PartQuery struct {
	Minion, Status, Cause string
	After                 string
	// WorstFirst orders by [Rank] before id.
	WorstFirst bool
	// Brief asks only for Extra and for the minion's ID, Status, Changed and Error.
	Brief bool
	Limit int
}

// Sighting is the last that was heard of a minion.
type Sighting struct {
	LastSeen  time.Time
	Companion string // its version, or empty if none is known
	Master    string // through which it was heard; not stored
}

// Rank orders statuses by how much they need a reader's attention.
func Rank(status diagnose.Status) int {
	switch status {
	case diagnose.Failed:
		return 0
	case diagnose.Unknown:
		return 1
	case diagnose.Canceled:
		return 2
	case diagnose.Running:
		return 3
	case diagnose.Pending:
		return 4
	}
	return 5
}
