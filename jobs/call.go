package jobs

import (
	"cmp"
	"slices"
	"strings"

	"saltgate/internal/base/value"
)

const (
	// KeywordMarker marks the map that carries keyword arguments on the wire.
	KeywordMarker = "__kwarg__"
	// OrchestrationJID is the keyword that gives an orchestration the jid of its steps'
	// events. Without it, only salt-run uses the runner's own.
	OrchestrationJID = "orchestration_jid"
)

// Functions of Salt's that have a meaning to several packages.
const (
	FindJob = "saltutil.find_job"
	KillJob = "saltutil.kill_job"
)

// argumentFields are where Salt's loads and returns hold a call's arguments.
var argumentFields = []string{"fun_args", "arg", "Arguments"}

// IsArgumentField reports whether a field of a load or a return holds the call's arguments.
func IsArgumentField(name string) bool { return slices.Contains(argumentFields, name) }

// Call is a function with its arguments, as the bus shows them.
type Call struct {
	Client string
	// Function joins the functions of a compound command with commas.
	Function string
	// Args holds the keyword arguments too.
	Args []any
}

// ReadCall reads the call that a load or a return describes.
func ReadCall(data value.Map) Call {
	call := Call{Client: ClientLocal}
	call.Function = cmp.Or(data.Str("fun"), data.Str("Function"), strings.Join(data.Strings("fun"), ","))
	for _, field := range argumentFields {
		call.Args = data.List(field)
		if call.Args != nil {
			break
		}
	}
	for _, client := range []string{ClientRunner, ClientWheel} {
		if name, ok := strings.CutPrefix(call.Function, client+"."); ok && strings.Contains(name, ".") {
			call.Client, call.Function = client, name
			break
		}
	}
	return call
}

// SplitArgs separates positional from keyword arguments. A minion's keywords are marked; a
// runner's are in a last, unmarked map.
func (c Call) SplitArgs() (args []any, kwargs value.Map) {
	places := map[string]int{}
	for i, arg := range c.Args {
		m, isMap := arg.(value.Map)
		isKeywords := m.Has(KeywordMarker) || isMap && c.Client != ClientLocal && i == len(c.Args)-1
		if !isKeywords {
			args = append(args, arg)
			continue
		}
		for _, e := range m {
			if place, isRepeated := places[e.Key]; isRepeated {
				kwargs[place] = e
			} else if !strings.HasPrefix(e.Key, "__") {
				places[e.Key] = len(kwargs)
				kwargs = append(kwargs, e)
			}
		}
	}
	return args, kwargs
}

// Qualified names a function as the bus and the settings do: a runner's starts with "runner.".
func Qualified(client, function string) string {
	if client == ClientLocal {
		return function
	}
	return client + "." + function
}

// IsOrchestration reports whether the job runs an orchestration.
func (j *Job) IsOrchestration() bool {
	return j.Client == ClientRunner && slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, j.Function)
}
