// Package commit is the one way in which a change reaches both the database and the streams.
//
// A commit is one transaction. These take part in it, in this order:
//
//  1. The [Journal]. In a cluster it checks that this gateway is still the leader, and puts the
//     events into the cluster's outbox. For a gateway that stands alone it stores nothing.
//  2. The change itself: jobs, or reactions.
//  3. Each [Participant], such as the outbox of webhooks, which stores what follows from the events.
//
// All of it is stored or none. The events reach the log only after that.
package commit

import (
	"context"
	"slices"

	"saltgate/events"
	"saltgate/internal/store"
)

// Write is one participant's work in the transaction. It may read what those before it wrote.
// Its error undoes the whole commit.
type Write func(*store.Tx) error

// Change is what a service commits.
type Change struct {
	// Write stores the service's records. It is nil if there are only events.
	Write Write
	// Events tell of the change. Nobody may modify them, or keep the slice.
	Events []events.Event
	// Places says, by master, how far into its bus the change goes. The next leader reads on from there.
	Places map[string]string
}

// Journal takes the events of commits to the log. It is [Local], or a member of a cluster.
type Journal interface {
	// Begin starts a commit. Unless it fails, the caller must call the entry's Finish.
	Begin(ctx context.Context, change Change) (Entry, error)
	// Settle returns when the log holds the events of all commits that have returned.
	Settle(ctx context.Context) error
}

// Entry is a journal's part in one commit.
type Entry struct {
	// Write is nil if the journal stores nothing.
	Write Write
	// Finish takes the transaction's error, and returns that of the commit. They differ if the
	// transaction was committed and only the database's answer was lost.
	Finish func(err error) error
}

// Participant looks at a commit's events, and returns what it stores for them. It is called
// before the transaction begins, so slow work there holds up no other write.
type Participant func(news []events.Event) Step

// Step is a participant's part in one commit. It is zero if the participant stores nothing.
type Step struct {
	Write Write
	// Committed, which may be nil, is called once the commit has succeeded.
	Committed func()
}

// Committer makes commits. It is safe for concurrent use.
type Committer struct {
	db           *store.DB
	journal      Journal
	participants []Participant
}

// New returns a committer whose transactions have the given participants, in that order.
func New(db *store.DB, journal Journal, participants ...Participant) *Committer {
	return &Committer{db: db, journal: journal, participants: participants}
}

// Commit stores a change and adds its events to the log, both or neither. If nobody has
// anything to store, it leaves the database alone.
func (c *Committer) Commit(ctx context.Context, change Change) error {
	if change.Write == nil && len(change.Events) == 0 {
		return nil
	}
	steps := make([]Step, len(c.participants))
	for i, participant := range c.participants {
		steps[i] = participant(change.Events)
	}
	entry, err := c.journal.Begin(ctx, change)
	if err != nil {
		return err
	}

	writes := []Write{entry.Write, change.Write}
	for _, step := range steps {
		writes = append(writes, step.Write)
	}
	err = c.transact(ctx, writes)
	if err := entry.Finish(err); err != nil {
		return err
	}

	for _, step := range steps {
		if step.Committed != nil {
			step.Committed()
		}
	}
	return nil
}

func (c *Committer) transact(ctx context.Context, writes []Write) error {
	writes = slices.DeleteFunc(writes, func(write Write) bool { return write == nil })
	if len(writes) == 0 {
		return nil
	}
	return c.db.Write(ctx, func(tx *store.Tx) error {
		for _, write := range writes {
			if err := write(tx); err != nil {
				return err
			}
		}
		return nil
	})
}

// Settle is [Journal.Settle].
func (c *Committer) Settle(ctx context.Context) error { return c.journal.Settle(ctx) }

// Local returns the journal of a gateway that stands alone, whose events are only in memory.
func Local(log *events.Log) Journal { return local{log} }

type local struct{ log *events.Log }

func (l local) Begin(_ context.Context, change Change) (Entry, error) {
	finish := func(err error) error {
		if err == nil {
			l.log.Append(change.Events...)
		}
		return err
	}
	return Entry{Finish: finish}, nil
}

func (local) Settle(context.Context) error { return nil }
