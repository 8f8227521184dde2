package verdict

import (
	"saltgate/internal/rules/diagnose"
	"saltgate/internal/salt"
	"saltgate/jobs/probe"
)

// NoteLostCompanion takes the return of any job or probe, which may show that the minion's companion is gone.
func (j *Judge) NoteLostCompanion(minion string, e salt.Event) {
	isLost := showsNoCompanion(e.Data.Str("fun"), e.Data.Get("return"))
	for _, function := range e.Data.Strings("fun") { // a job of several functions
		isLost = isLost || showsNoCompanion(function, e.Data.Map("return").Get(function))
	}
	if isLost {
		j.Table.LastSeen.LoseCompanion(minion, e.Received)
	}
}

// showsNoCompanion goes only by the functions that every companion has, since a mistyped one is unavailable too.
func showsNoCompanion(function string, result any) bool {
	switch function {
	case clearCache: // the synced modules are in the cache
		return result == true
	case probe.CompanionVersion, probe.CompanionInspect, probe.CompanionEnd:
		text, _ := result.(string)
		return diagnose.SaysUnavailable(function, text)
	}
	return false
}
