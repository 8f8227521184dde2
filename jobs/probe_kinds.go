package jobs

import (
	"maps"
	"slices"
)

// probeFunctions are all that Saltgate asks for itself, each with its kind for /metrics.
var probeFunctions = map[string]string{
	listRunning: "liveness", findJob: "liveness",
	"match.glob": "liveness", "match.compound": "liveness", "match.ipcidr": "liveness",
	"match.grain": "liveness", "match.grain_pcre": "liveness", "match.pillar": "liveness", "match.pillar_pcre": "liveness",
	"config.get": "log", "file.grep": "log",
	runProgram: "process",
	termJob:    "signal", killJob: "signal", companionEnd: "signal",
	listSynced: "companion", companionVersion: "companion", companionInspect: "companion",
	"sys.argspec": "describe", "sys.doc": "describe", "sys.list_functions": "describe",
}

func probeKinds() []string { return slices.Compact(slices.Sorted(maps.Values(probeFunctions))) }
