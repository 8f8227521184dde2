// Package mask decides what of a job's request, events and results is hidden. Package redact
// finds the secrets in them.
package mask

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// ConfigDump is the function that returns the master's own configuration.
const ConfigDump = "wheel.config.values"

// IsSensitive reports whether a call returns secrets as a matter of course. configured are the
// operator's globs of more such functions.
func IsSensitive(call jobs.Call, configured []string) bool {
	isConfigured := func(f string) bool { return glob.MatchAny(configured, jobs.Qualified(call.Client, f)) }
	return redact.Sensitive(call.Client, call.Function, call.Args) || slices.ContainsFunc(strings.Split(call.Function, ","), isConfigured)
}

// NewMasker learns the secrets of a request that Saltgate sends. plainPillar are the operator's globs.
func NewMasker(r jobs.Request, plainPillar []string) *redact.Masker {
	options := redact.Options{
		Plain:          redact.Plain{Keys: r.Plain, Globs: plainPillar},
		OnlyPositional: r.Client == jobs.ClientLocal && r.Verbatim == nil,
	}
	return options.New(r.Function, r.Args, r.Kwargs)
}

// NewCallMasker is [NewMasker] for a call that the bus shows.
func NewCallMasker(call jobs.Call, plainPillar []string) *redact.Masker {
	return redact.Options{Plain: redact.Plain{Globs: plainPillar}}.New(call.Function, call.Args, nil)
}

// Request returns a request as the history shows it.
func Request(r jobs.Request, masker *redact.Masker, sensitive bool) jobs.Request {
	if sensitive {
		r.Args, r.Kwargs = redact.HideAll(r.Args, r.Kwargs)
	} else {
		r.Args, r.Kwargs = masker.Arguments(r.Args, r.Kwargs)
	}
	if r.Verbatim == nil || len(r.Verbatim.Options) == 0 {
		return r
	}
	verbatim := *r.Verbatim
	if sensitive {
		_, verbatim.Options = redact.HideAll(nil, verbatim.Options)
	} else {
		verbatim.Options, _ = (*redact.Masker)(nil).Value(verbatim.Options).(value.Map)
	}
	r.Verbatim = &verbatim
	return r
}

// HasSecrets reports whether something in the request has been masked. It is for deciding a right,
// and so counts an inline pillar even where that shows in clear.
func HasSecrets(masked jobs.Request) bool {
	args, kwargs := redact.WithoutPlain(masked.Args, masked.Kwargs)
	return strings.Contains(string(value.JSON([]any{args, kwargs, masked.Verbatim})), redact.Mask)
}

// Changed reports whether masking has changed a value. It is quick, since masking copies only what it changes.
func Changed(original, masked any) bool {
	if number, ok := masked.(float64); ok && math.IsNaN(number) {
		return false
	}
	return !reflect.DeepEqual(original, masked)
}
