package reactor

import (
	"os"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

// Files are what tells of the reactor on the master's machine. The methods must be quick.
type Files interface {
	ReactorState() State
	// ReactorKey is the key with which the traced engine signs.
	ReactorKey() ([]byte, error)
	// ReactorCuts is an engine's list of the calls that its shutdown cut short, if it left one.
	ReactorCuts() value.Map
	// RuleSources returns the texts that a rule's reference means. ok is false if they cannot be read from here.
	RuleSources(reference string) (sources []string, ok bool)
}

// Disk is the [Files] of a master on this machine.
type Disk struct{ Settings func() *salt.Config }

// ReactorState implements [Files].
func (d Disk) ReactorState() State { return Inspect(d.Settings()) }

// ReactorKey implements [Files].
func (d Disk) ReactorKey() ([]byte, error) {
	return os.ReadFile(engineFile(d.Settings(), "reactor.key"))
}

// ReactorCuts implements [Files].
func (d Disk) ReactorCuts() value.Map {
	cuts, _ := readJSON(engineFile(d.Settings(), "reactor.cut")) // a killed engine leaves none
	return cuts
}

// RuleSources implements [Files].
func (d Disk) RuleSources(reference string) ([]string, bool) {
	return ruleSources(d.Settings(), reference)
}
