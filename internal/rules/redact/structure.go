package redact

import (
	"strconv"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// stateSeparator joins the module, id, name and function in the key of a state's result.
const stateSeparator = "_|-"

// shape says which of Salt's own structures a map is.
type shape struct {
	state, event bool
	command      bool   // a state that runs one
	function     string // of the job that the map describes
	setting      string // the secret name in a map such as {name: DB_PASSWORD, value: x}
}

func shapeOf(m value.Map) (s shape) {
	hasValue := false
	for _, entry := range m {
		switch entry.Key {
		case "__run_num__", "__sls__", "__id__":
			s.state = true
		case "comment":
			comment, _ := entry.Value.(string)
			s.command = strings.HasPrefix(comment, `Command "`)
		case "jid", "_stamp":
			s.event = true
		case "fun", "Function":
			s.function, _ = entry.Value.(string)
		default:
			hasValue = hasValue || scan.IsValueField(entry.Key)
		}
	}
	if hasValue {
		s.setting = secretSetting(m)
	}
	return s
}

func secretSetting(m value.Map) string {
	for _, entry := range m {
		if name, _ := entry.Value.(string); scan.IsNameField(entry.Key) && scan.IsName(name) && scan.SecretName(name) {
			return name
		}
	}
	return ""
}

// protects reports a field that readers route or count by. A known secret that happens to
// equal it, such as a minion's name in a pillar, must not rewrite it.
func (s shape) protects(key string) bool {
	switch key {
	case "result", "__sls__", "__run_num__", "__saltfunc__", "start_time", "duration":
		return s.state
	case "id", "jid", "fun", "cmd", "tag", "tgt", "tgt_type", "minions", "missing", "user", "retcode", "out", "_stamp":
		return s.event
	}
	return false
}

// repeatsCommand reports a field in which a state says what it ran, or in a dry run would run.
func (s shape) repeatsCommand(key string) bool {
	return s.state && s.command && (key == "name" || key == "comment" || key == "__id__")
}

func (s shape) holdsStates(m value.Map) bool {
	return s.state || len(m) > 0 && strings.Contains(m[0].Key, stateSeparator)
}

func holdsArguments(key string) bool {
	return key == "arg" || key == "fun_args" || key == "Arguments"
}

// structuralKey reports the keys of state results, command results and job events.
func structuralKey(key string) bool {
	switch key {
	case "result", "changes", "comment", "name", "duration", "start_time", "warnings", "skip_watch",
		"stdout", "stderr", "retcode", "diff", "return", "success", "data", "user", "minions", "missing",
		"fun_args", "tgt_type", "metadata", "outputter", "_stamp", "pillar", keywordMarker,
		"__id__", "__sls__", "__run_num__", "__state_ran__", "__saltfunc__", "__jid__", "__orchestration__":
		return true
	}
	return false
}

func (p *pass) key(key string) string {
	if structuralKey(key) {
		return key
	}
	module, rest, _ := strings.Cut(key, stateSeparator)
	last := strings.LastIndex(rest, stateSeparator)
	if last < 0 {
		return p.text(key)
	}
	id, name, found := strings.Cut(rest[:last], stateSeparator)
	if !found || !scan.IsName(module) || !scan.IsName(rest[last+len(stateSeparator):]) {
		return p.text(key)
	}
	if module == "cmd" {
		defer p.readAs(scan.AsCommand)()
	}
	maskedID, maskedName := p.text(id), p.text(name)
	if maskedID == id && maskedName == name {
		return key
	}
	return module + stateSeparator + maskedID + stateSeparator + maskedName + rest[last:]
}

// makeUnique numbers the keys that masking has made equal to another.
func makeUnique(masked, original value.Map) {
	uses := make(map[string]int, len(masked))
	for i, entry := range masked {
		if entry.Key == original[i].Key {
			uses[entry.Key] = 1
		}
	}
	for i, entry := range masked {
		if entry.Key == original[i].Key {
			continue
		}
		key := entry.Key
		for uses[key] > 0 {
			uses[entry.Key]++
			key = numbered(entry.Key, uses[entry.Key])
		}
		uses[key] = 1
		masked[i].Key = key
	}
}

// numbered puts the number in the name part of a state's key, and at the end of any other.
func numbered(key string, number int) string {
	at := strings.LastIndex(key, stateSeparator)
	if at < 0 {
		at = len(key)
	}
	return key[:at] + " (" + strconv.Itoa(number) + ")" + key[at:]
}
