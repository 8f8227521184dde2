package mask

import (
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// plainFields say which job an event is of and how it went, and hold no secret.
var plainFields = []string{
	"id", "jid", "fun", "user", "cmd", "_stamp", "tag", "tgt", "tgt_type", "minions", "missing",
	"retcode", "success", "out", "pid",
}

// Job is what masking needs to know of a job. Any goroutine may use it.
type Job struct {
	// Known is false for a job that Saltgate does not track.
	Known     bool
	Sensitive bool
	// Owner is empty for a job from outside.
	Owner string
	// Request is the masked one.
	Request jobs.Request
	// Masker knows the secrets in the job's true arguments. It is nil if those are not kept.
	Masker *redact.Masker
	// Places are for the result of one minion, if its companion has reported any.
	Places Places
}

// maskerFor returns the masker for an event. A job from outside keeps no true
// arguments, so it learns them from the event where it can.
func (b Bus) maskerFor(job Job, data value.Map) *redact.Masker {
	if job.Masker != nil {
		return job.Masker
	}
	return NewCallMasker(jobs.ReadCall(data), b.PlainPillar)
}

// callOf prefers the call that an event names, whose arguments are the true ones.
func (j Job) callOf(data value.Map) jobs.Call {
	if call := jobs.ReadCall(data); call.Function != "" && call.Args != nil || !j.Known {
		return call
	}
	return CallOf(j.Request)
}

// CallOf returns a request's call, with its keywords in a last map.
func CallOf(r jobs.Request) jobs.Call {
	return jobs.Call{Client: r.Client, Function: r.Function, Args: append(slices.Clone(r.Args), r.Kwargs)}
}

// Bus masks what comes from a master's bus.
type Bus struct {
	// These are the operator's globs.
	SensitiveFunctions, PlainPillar []string
	// InMemory finds the job of a jid that a result shows. Stored asks the history too.
	InMemory, Stored func(jid string) Job
}

// Event masks the data of a bus event. ahead may be nil.
func (b Bus) Event(job Job, data value.Map, ahead *Ahead) value.Map {
	call := job.callOf(data)
	isUnknownAndSensitive := !job.Known && call.Function != "" && IsSensitive(call, b.SensitiveFunctions)
	if job.Sensitive || isUnknownAndSensitive || jobs.MarkedSensitive(data.Map("metadata")) {
		return hideFields(data, plainFields)
	}
	if ahead.servesFor(job) {
		return ahead.applyTo(data)
	}
	masker := b.maskerFor(job, data).Knowing(job.Places.secretsIn(data.Get("return")))
	if result, ok := data.Lookup("return"); ok && ShowsOtherJobs(call) {
		data = data.With("return", b.maskOtherJobs(call, result))
	}
	return maskFields(data, masker)
}

// hideFields leaves only the plain fields, and the names of keyword arguments.
func hideFields(data value.Map, plain []string) value.Map {
	hidden := slices.Clone(data)
	for i, e := range hidden {
		if list, isList := e.Value.([]any); isList && jobs.IsArgumentField(e.Key) {
			hidden[i].Value, _ = redact.HideAll(list, nil)
		} else if !slices.Contains(plain, e.Key) {
			hidden[i].Value = redact.Mask
		}
	}
	return hidden
}

func maskFields(data value.Map, masker *redact.Masker) value.Map {
	const usualOthers = 4
	masked := slices.Clone(data)
	others, places := make(value.Map, 0, usualOthers), make([]int, 0, usualOthers)
	for i, e := range masked {
		if list, isList := e.Value.([]any); isList && jobs.IsArgumentField(e.Key) {
			masked[i].Value = masker.BusArguments(list)
		} else if !slices.Contains(plainFields, e.Key) {
			others, places = append(others, e), append(places, i)
		}
	}
	others, _ = masker.Value(others).(value.Map)
	for i, place := range places {
		masked[place] = others[i]
	}
	return masked
}

// Result masks a result for the history. That of a sensitive job stays whole, to be sealed for its
// owner, unless it is the master's own configuration. event is the one that brought it, or nil.
// Unless the job [ShowsOtherJobs], any goroutine may call it.
func (b Bus) Result(job Job, event value.Map, result any) any {
	call, secrets := job.callOf(event), job.Places.secretsIn(result)
	switch {
	case job.Sensitive && jobs.Qualified(job.Request.Client, job.Request.Function) != ConfigDump:
		result, _ = hideMarkSecrets(b.withhold(call, result, job.Owner))
		return result
	case ShowsOtherJobs(call):
		result = b.maskOtherJobs(call, result)
	}
	return b.maskerFor(job, event).Knowing(secrets).Value(result)
}

// ForOwner returns a return as it goes to the client that sent the job: unmasked, but for the secrets
// of marks and for the sensitive jobs of others.
func (b Bus) ForOwner(job Job, event value.Map) value.Map {
	call := job.callOf(event)
	if result, ok := event.Lookup("return"); ok && ShowsOtherJobs(call) {
		event = event.With("return", b.withhold(call, result, job.Owner))
	}
	event, _ = replaceItems(event, hideMarkSecretsOfEntry)
	return event
}
