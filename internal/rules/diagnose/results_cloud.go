package diagnose

import (
	"fmt"

	"saltgate/internal/base/value"
)

// errorInResult warns of salt-cloud's form of an error from a runner that is not known to mean a failure by it.
func errorInResult(function string, result any) *Finding {
	reason := cloudError(nil, result)
	if reason == "" {
		return nil
	}
	message := fmt.Sprintf("The result of %s holds an error: %s", function, sentence(reason))
	return NewFinding(ErrorInResult, Inferred, Yes, message, "function", function, "reason", clip(reason, evidenceLimit))
}

// cloudError reads {"Error": text}, which salt-cloud gives for the whole call or under a machine's name.
func cloudError(_ *Job, result any) string {
	only := func(m value.Map) string { return reasonIf(len(m) == 1, m.Str("Error")) }
	for _, e := range asMap(result) {
		if reason := only(asMap(e.Value)); reason != "" {
			return e.Key + ": " + reason
		}
	}
	return only(asMap(result))
}
