package jobs

import (
	"strings"

	"saltgate/internal/base/value"
)

// Verbatim marks a request whose arguments go to Salt as they came: nothing is added to them,
// and a minion reads "key=value" as a keyword. Such a request may name several functions,
// joined by commas. Its Args then hold a list for each.
type Verbatim struct {
	// Client is the name that netapi_enable_clients must list, such as local_batch.
	Client string `json:"client"`
	// Several means that the functions go as a list, even if it has only one.
	Several bool `json:"several,omitempty"`
	// Flat means that a wheel's Kwargs are matched to its parameters by the master.
	Flat bool `json:"flat,omitempty"`
	// Options are those of the publish, such as ret, metadata and module_executors.
	Options value.Map `json:"options,omitempty"`
}

// Several reports whether the request names its functions as a list.
func (r Request) Several() bool { return r.Verbatim != nil && r.Verbatim.Several }

// Calls returns a request for each of the functions, since rights and rules go by one at a time.
func (r Request) Calls() []Request {
	if !r.Several() {
		return []Request{r}
	}
	var calls []Request
	for i, function := range strings.Split(r.Function, ",") {
		call := Request{Client: r.Client, Function: function}
		if i < len(r.Args) {
			call.Args, _ = r.Args[i].([]any)
		}
		calls = append(calls, call)
	}
	return calls
}
