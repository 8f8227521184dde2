package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// This file is about the functions whose result shows other jobs, from Salt's job cache or from a
// minion's running ones. Each job in such a result is as sensitive there as it is itself.

// mostLookups bounds how many jobs of one result are looked up in the history. Past it, one that
// may be sensitive counts as somebody else's.
const mostLookups = 500

// listedFields are the plain fields of a job in a list.
var listedFields = slices.Concat(plainFields, []string{
	"Function", "JID", "User", "Target", "Target-type", "StartTime", "EndTime", "Minions", "Running", "Returned", "Metadata",
	"Result", // which is hidden one minion at a time
})

// givesBareResults reports the functions that give one job's results, with no word of whose they are.
func givesBareResults(function string) bool {
	return function == "jobs.lookup_jid" || function == "ret.get_jid"
}

// listsJobs reports those that give each job's function and arguments, and perhaps its results.
func listsJobs(function string) bool {
	switch function {
	case jobs.FindJob, "saltutil.running", "saltutil.is_running", "saltutil.find_cached_job", "ret.get_jids":
		return true
	}
	return strings.HasPrefix(function, "jobs.")
}

// runs looks at the functions that a wrapper such as saltutil.runner calls, too.
func runs(call jobs.Call, test func(function string) bool) bool {
	own, wrapped := redact.Functions(call.Function, call.Args)
	return slices.ContainsFunc(own, test) || slices.ContainsFunc(wrapped, test)
}

// ShowsOtherJobs reports a call whose result holds the arguments or results of other jobs.
func ShowsOtherJobs(call jobs.Call) bool {
	return runs(call, func(function string) bool { return listsJobs(function) || givesBareResults(function) })
}

// ReadsSensitiveJob reports a call that asks for a job by its jid, if that job is sensitive or may be.
// Such a call is sensitive too, so that the job's owner can have the answer.
func ReadsSensitiveJob(call jobs.Call, stored func(jid string) Job) bool {
	if !ShowsOtherJobs(call) {
		return false
	}
	return slices.ContainsFunc(namedJIDs(call), func(jid string) bool {
		job := stored(jid)
		return job.Sensitive || !job.Known && runs(call, givesBareResults)
	})
}

var jidArgument = regexp.MustCompile(`^(?:jid=)?['"]?(\d{20}(?:_\d+)?)['"]?$`)

// namedJIDs finds the jids among a call's arguments.
func namedJIDs(call jobs.Call) (jids []string) {
	const most = 8
	var collect func(v any)
	collect = func(v any) {
		switch v := v.(type) {
		case value.BigInt:
			collect(string(v))
		case string:
			if found := jidArgument.FindStringSubmatch(v); found != nil {
				jids = append(jids, found[1])
			}
		case []any:
			for _, item := range v {
				collect(item)
			}
		case value.Map:
			for _, e := range v {
				collect(e.Value)
			}
		}
	}
	collect(call.Args)
	if len(jids) > most {
		return nil // as good as unknown
	}
	return jids
}

// withhold hides what a result shows of sensitive jobs, but for those that reader owns. An empty
// reader stands for everybody.
func (b Bus) withhold(call jobs.Call, result any, reader string) any {
	isWithheld := func(job Job) bool { return job.Sensitive && (reader == "" || job.Owner != reader) }
	if runs(call, givesBareResults) {
		jids := namedJIDs(call)
		mustHide := jids == nil || slices.ContainsFunc(jids, func(jid string) bool {
			job := b.Stored(jid)
			return isWithheld(job) || !job.Known && reader == ""
		})
		if mustHide {
			return hideResults(result)
		}
	}
	if !runs(call, listsJobs) {
		return result
	}
	lookups := 0
	return mapListed(result, "", func(jid string, entry value.Map) value.Map {
		if isWithheld(b.listedJob(jid, entry, &lookups)) {
			return hideListed(entry)
		}
		return entry
	})
}

// listedJob asks the history only where the entry cannot tell, since a list may have thousands.
func (b Bus) listedJob(jid string, entry value.Map, lookups *int) Job {
	isMarked := jobs.MarkedSensitive(entry.Map("Metadata")) || jobs.MarkedSensitive(entry.Map("metadata"))
	if job := b.InMemory(jid); job.Known {
		job.Sensitive = job.Sensitive || isMarked
		return job
	}
	call := jobs.ReadCall(entry)
	hasResults := entry.Has("Result") || entry.Has("return")
	isSensitive := isMarked || IsSensitive(call, b.SensitiveFunctions)
	// A runner or a wheel function carries no mark.
	mayBeSensitive := isSensitive || call.Client != jobs.ClientLocal
	if !hasResults && (len(call.Args) == 0 || !mayBeSensitive) {
		return Job{}
	}
	*lookups++
	if *lookups > mostLookups {
		return Job{Sensitive: true}
	}
	if job := b.Stored(jid); job.Known {
		job.Sensitive = job.Sensitive || isMarked
		return job
	}
	return Job{Sensitive: isSensitive}
}

// hideResults leaves the ids of the minions, and a text, which is Salt's own word on the look-up.
func hideResults(result any) any {
	switch result := result.(type) {
	case []any:
		return redact.Mask
	case value.Map:
		if byMinion := result.Map("data"); byMinion != nil && result.Has("outputter") && len(result) == 2 {
			return result.With("data", hideFields(byMinion, nil))
		}
		return hideFields(result, nil)
	}
	return result
}

func hideListed(entry value.Map) value.Map {
	hidden := hideFields(entry, listedFields)
	byMinion := slices.Clone(hidden.Map("Result"))
	if len(byMinion) == 0 {
		return hidden
	}
	for i, e := range byMinion {
		fields, _ := e.Value.(value.Map)
		byMinion[i].Value = hideFields(fields, plainFields)
	}
	return hidden.With("Result", byMinion)
}

// maskOtherJobs prepares a result for all readers. Each job in it is masked as its own events are.
func (b Bus) maskOtherJobs(call jobs.Call, result any) any {
	result = b.withhold(call, result, "")
	for _, jid := range namedJIDs(call) {
		if masker := b.Stored(jid).Masker; masker != nil {
			result = masker.Value(result)
		}
	}
	return mapListed(result, "", func(jid string, entry value.Map) value.Map {
		masker := b.maskerFor(b.InMemory(jid), entry)
		// Nobody approves a job from a list, so here a known secret goes wherever it stands in a command.
		masked, _ := masker.Value(maskFields(entry, masker)).(value.Map)
		return masked
	})
}

// mapListed applies change to each job that v lists. key is the one above v, which may be its jid.
func mapListed(v any, key string, change func(jid string, entry value.Map) value.Map) any {
	switch v := v.(type) {
	case []any:
		changed := slices.Clone(v)
		for i, item := range v {
			changed[i] = mapListed(item, "", change)
		}
		return changed
	case value.Map:
		if jobs.ReadCall(v).Function != "" {
			return change(cmp.Or(jidIn(v.Get("jid")), v.Str("JID"), key), v)
		}
		changed := slices.Clone(v)
		for i, e := range v {
			changed[i].Value = mapListed(e.Value, e.Key, change)
		}
		return changed
	}
	return v
}

// jidIn allows for a jid that Salt has read as a number.
func jidIn(v any) string {
	if number, ok := v.(value.BigInt); ok {
		return string(number)
	}
	text, _ := v.(string)
	return text
}
