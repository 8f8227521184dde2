package jobs

import "time"

// Unrepeatable is why a job from outside cannot be rerun. The values are stored.
type Unrepeatable string

// The reasons.
const (
	ArgumentsUnknown Unrepeatable = "arguments"
	TargetUnknown    Unrepeatable = "target"
	RanInBatches     Unrepeatable = "batches"
)

// BatchRun is one of Salt's own batch runs, of which more batches may come.
type BatchRun struct {
	// Patience is how long the next batch is awaited after the last minion's end.
	Patience time.Duration `json:"patience"`
	// Guessed means that Salt has yet to say that the job is one.
	Guessed bool `json:"guessed,omitempty"`
	// Pinged are the minions that the master expected to answer the run's opening ping.
	Pinged []string `json:"pinged,omitempty"`
}
