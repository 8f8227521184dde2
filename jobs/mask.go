package jobs

import (
	"cmp"
	"slices"
	"strings"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

// configDump returns the master's own configuration.
const configDump = "wheel.config.values"

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, text) })
}

// qualified names a function as the bus and the settings do: a runner's starts with "runner.".
func qualified(client, function string) string {
	if client == ClientLocal {
		return function
	}
	return client + "." + function
}

// sensitive reports whether a call returns secrets as a matter of course.
func (s *Service) sensitive(client, functions string, args []any) bool {
	return slices.ContainsFunc(strings.Split(functions, ","), func(f string) bool {
		return redact.Sensitive(client, f, args) || matchesAny(s.Settings.SensitiveFunctions, qualified(client, f))
	})
}

// busCall reads the call that a load or a return describes. The functions of a
// compound command are joined with commas.
func busCall(data value.Map) (client, function string, args []any) {
	function = cmp.Or(data.Str("fun"), data.Str("Function"), strings.Join(data.Strings("fun"), ","))
	for _, key := range argumentFields {
		if args = data.List(key); args != nil {
			break
		}
	}
	for _, client := range []string{ClientRunner, ClientWheel} {
		if name, ok := strings.CutPrefix(function, client+"."); ok && strings.Contains(name, ".") {
			return client, name, args
		}
	}
	return ClientLocal, function, args
}

var (
	argumentFields = []string{"fun_args", "arg", "Arguments"}
	// plainFields say which job an event is of and how it went, and hold no secret.
	plainFields = []string{"id", "jid", "fun", "user", "cmd", "_stamp", "tag", "tgt", "tgt_type", "minions", "missing", "retcode", "success", "out", "pid"}
	// jobListers return the loads of other jobs, arguments included.
	jobListers = []string{findJob, "saltutil.running", "saltutil.is_running", "saltutil.find_cached_job", "runner.jobs.*"}
)

// maskerFor returns the masker for an event. A job from outside keeps no true
// arguments, so it learns them from the event where it can.
func maskerFor(r *run, data value.Map) *redact.Masker {
	if r != nil && r.masker != nil {
		return r.masker
	}
	_, function, args := busCall(data)
	return redact.New(function, args, nil)
}

// maskEvent masks the data of a bus event. r is nil if it is of no known job.
func (t *tracker) maskEvent(r *run, data value.Map) value.Map {
	client, function, args := busCall(data)
	sensitive := r != nil && r.Job.Sensitive || markedSensitive(data.Map("metadata")) || r == nil && function != "" && t.sensitive(client, function, args)
	masker := maskerFor(r, data)
	masked := slices.Clone(data)
	for i, e := range masked {
		list, isList := e.Value.([]any)
		isArguments := isList && slices.Contains(argumentFields, e.Key)
		switch {
		case isArguments && sensitive:
			masked[i].Value, _ = redact.HideAll(list, nil)
		case isArguments:
			masked[i].Value = masker.BusArguments(list)
		case slices.Contains(plainFields, e.Key):
		case sensitive:
			masked[i].Value = redact.Mask
		case e.Key == "return" && matchesAny(jobListers, qualified(client, function)):
			masked[i].Value = masker.Value(t.maskLoads(e.Value))
		default:
			one, _ := masker.Value(value.Map{e}).(value.Map)
			masked[i] = one[0]
		}
	}
	return masked
}

// maskLoads masks the arguments of the jobs that a result lists.
func (t *tracker) maskLoads(v any) any {
	switch v := v.(type) {
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = t.maskLoads(item)
		}
		return masked
	case value.Map:
		if _, function, _ := busCall(v); function != "" {
			return t.maskEvent(t.byJID[v.Str("jid")], v)
		}
		masked := slices.Clone(v)
		for i, e := range masked {
			masked[i].Value = t.maskLoads(e.Value)
		}
		return masked
	}
	return v
}

// maskResult masks a result for the history. That of a sensitive job stays whole,
// to be sealed for its owner, unless it is the master's own configuration.
func (t *tracker) maskResult(r *run, masker *redact.Masker, result any) any {
	function := qualified(r.Job.Client, r.Job.Function)
	switch {
	case r.Job.Sensitive && function != configDump:
		return result
	case matchesAny(jobListers, function):
		result = t.maskLoads(result)
	}
	return masker.Value(result)
}

// maskText masks a text that a minion told of a job.
func (r *run) maskText(text string) string { return r.masker.Text(text) }

func hasMask(r Request) bool {
	return strings.Contains(string(value.JSON([]any{[]any(r.Args), r.Kwargs, r.Verbatim})), redact.Mask)
}
