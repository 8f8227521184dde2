package jobs

import (
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
)

// Observer follows the bus and the jobs. Its methods run in the loop, in order. They must not
// block, or call anything that waits for the loop.
type Observer interface {
	// Observe gets each bus event that streams get, after the job that it begins is
	// known and before that is committed. masked is its data as streams show it.
	Observe(master string, e salt.Event, masked value.Map)
	// JobChanged gets a job's summary once it is committed: at its start, at its end,
	// and for each job.updated. It holds nothing of a sensitive job's result.
	JobChanged(job Job)
	// ConnectionChanged says that a master's bus is connected, or is no longer.
	ConnectionChanged(master string, connected bool)
	// Missed says that events were dropped while the bus was connected.
	Missed(master string)
}

// Attribution says what caused a job from outside Saltgate.
type Attribution struct {
	// Reaction is the id of a reaction, or empty.
	Reaction string
	// ParentJID is the jid of an orchestration, or empty.
	ParentJID string
	Certainty diagnose.Certainty
}
