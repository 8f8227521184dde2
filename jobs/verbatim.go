package jobs

import (
	"fmt"
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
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

func (v *Verbatim) masked(sensitive bool) *Verbatim {
	if v == nil || len(v.Options) == 0 {
		return v
	}
	masked := *v
	if masked.Options, _ = (*redact.Masker)(nil).Value(v.Options).(value.Map); sensitive {
		_, masked.Options = redact.HideAll(nil, v.Options)
	}
	return &masked
}

// checkEnabled applies netapi_enable_clients to a request. A master that has never been heard
// passes, and is then found to be out of reach.
func (l *link) checkEnabled(r Request) error {
	names := []string{r.Client, r.Client + "_async"}
	if r.Verbatim != nil {
		names = []string{r.Verbatim.Client}
	}
	config := l.Config()
	if r.Client == ClientEvent || !config.Known() || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(config.NetapiClients, name) }) {
		return nil
	}
	return fmt.Errorf("%w: add %q to netapi_enable_clients in the master's config, and restart the master", ErrClientDisabled, names[0])
}

func (r Request) several() bool { return r.Verbatim != nil && r.Verbatim.Several }

// calls returns a request for each of the functions, since rights and rules go by one at a time.
func (r Request) calls() []Request {
	if !r.several() {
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
