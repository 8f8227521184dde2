// Package mask decides what of a job's request, events and results is hidden. Package redact
// finds the secrets in them.
package mask

import (
	"slices"
	"strings"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// ConfigDump is the function that returns the master's own configuration.
const ConfigDump = "wheel.config.values"

var (
	// plainFields say which job an event is of and how it went, and hold no secret.
	plainFields = []string{
		"id", "jid", "fun", "user", "cmd", "_stamp", "tag", "tgt", "tgt_type", "minions", "missing",
		"retcode", "success", "out", "pid",
	}
	// jobListers return the loads of other jobs, arguments included.
	jobListers = []string{jobs.FindJob, "saltutil.running", "saltutil.is_running", "saltutil.find_cached_job", "runner.jobs.*"}
)

// IsSensitive reports whether a call returns secrets as a matter of course. configured are the
// operator's globs of more such functions.
func IsSensitive(call jobs.Call, configured []string) bool {
	return slices.ContainsFunc(strings.Split(call.Function, ","), func(f string) bool {
		return redact.Sensitive(call.Client, f, call.Args) || glob.MatchAny(configured, jobs.Qualified(call.Client, f))
	})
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

// HasMask reports whether something in the request has been masked.
func HasMask(r jobs.Request) bool {
	return strings.Contains(string(value.JSON([]any{[]any(r.Args), r.Kwargs, r.Verbatim})), redact.Mask)
}

// Job is what masking needs to know of the job that an event is about.
type Job struct {
	// Known is false if the event is of no job that Saltgate tracks.
	Known     bool
	Sensitive bool
	// Masker knows the secrets in the job's true arguments. It is nil if those are not kept.
	Masker *redact.Masker
}

// MaskerFor returns the masker for an event. A job from outside keeps no true
// arguments, so it learns them from the event where it can.
func (j Job) MaskerFor(data value.Map) *redact.Masker {
	if j.Masker != nil {
		return j.Masker
	}
	call := jobs.ReadCall(data)
	return redact.New(call.Function, call.Args, nil)
}

// Bus masks what comes from a master's bus.
type Bus struct {
	// SensitiveFunctions are the operator's globs.
	SensitiveFunctions []string
	// JobOf finds the job of a jid that a result lists.
	JobOf func(jid string) Job
}

// Event masks the data of a bus event.
func (b Bus) Event(job Job, data value.Map) value.Map {
	call := jobs.ReadCall(data)
	sensitive := job.Sensitive || jobs.MarkedSensitive(data.Map("metadata")) ||
		!job.Known && call.Function != "" && IsSensitive(call, b.SensitiveFunctions)
	masker := job.MaskerFor(data)
	masked := slices.Clone(data)
	for i, e := range masked {
		list, isList := e.Value.([]any)
		isArguments := isList && jobs.IsArgumentField(e.Key)
		switch {
		case isArguments && sensitive:
			masked[i].Value, _ = redact.HideAll(list, nil)
		case isArguments:
			masked[i].Value = masker.BusArguments(list)
		case slices.Contains(plainFields, e.Key):
		case sensitive:
			masked[i].Value = redact.Mask
		case e.Key == "return" && glob.MatchAny(jobListers, jobs.Qualified(call.Client, call.Function)):
			masked[i].Value = masker.Value(b.listedJobs(e.Value))
		default:
			one, _ := masker.Value(value.Map{e}).(value.Map)
			masked[i] = one[0]
		}
	}
	return masked
}

// Result masks a result for the history. That of a sensitive job stays whole,
// to be sealed for its owner, unless it is the master's own configuration.
func (b Bus) Result(job *jobs.Job, masker *redact.Masker, result any) any {
	function := jobs.Qualified(job.Client, job.Function)
	switch {
	case job.Sensitive && function != ConfigDump:
		return result
	case glob.MatchAny(jobListers, function):
		result = b.listedJobs(result)
	}
	return masker.Value(result)
}

// listedJobs masks the arguments of the jobs that a result lists.
func (b Bus) listedJobs(v any) any {
	switch v := v.(type) {
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = b.listedJobs(item)
		}
		return masked
	case value.Map:
		if jobs.ReadCall(v).Function != "" {
			return b.Event(b.JobOf(v.Str("jid")), v)
		}
		masked := slices.Clone(v)
		for i, e := range masked {
			masked[i].Value = b.listedJobs(e.Value)
		}
		return masked
	}
	return v
}
