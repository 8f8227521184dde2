package saltapi

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"saltgate/handlers/problem"
	"saltgate/internal/base/value"
	"saltgate/internal/salt/target/python"
	"saltgate/jobs"
)

// clients are salt-api's, enabled or not.
var clients = []string{"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "ssh", "wheel", "wheel_async"}

// command is one chunk of a lowstate, checked and ready to run.
type command struct {
	client  string // as salt-api names it
	chunk   value.Map
	request jobs.Request
}

func (cmd command) async() bool { return strings.HasSuffix(cmd.client, "_async") }

// checkClient has salt-api's own words, which people search for.
func checkClient(master Master, client string) error {
	switch {
	case !slices.Contains(clients, client):
		return badRequest("Invalid client specified: '%.60s'", client)
	case !slices.Contains(master.Config().NetapiClients, client):
		return problem.Newf(problem.ClientDisabled,
			"Client disabled: '%s'. Add to 'netapi_enable_clients' master config option to enable.", client)
	case client == "ssh":
		return badRequest("Saltgate does not serve the client 'ssh'. Run salt-ssh on the master, or keep a salt-api for it.")
	}
	return nil
}

func (s *commandRunner) parseCommand(chunk value.Map) (cmd command, err error) {
	cmd = command{client: python.Str(chunk.Get("client")), chunk: chunk}
	if err := checkClient(s.master, cmd.client); err != nil {
		return cmd, err
	}
	if truthy(chunk.Get("raw_shell")) {
		return cmd, refuseWith(http.StatusUnauthorized, problem.Forbidden, "Raw shell option not allowed.")
	}
	family, _, _ := strings.Cut(cmd.client, "_")
	cmd.request = jobs.Request{Client: family, Origin: jobs.OriginSaltAPI, Verbatim: &jobs.Verbatim{Client: cmd.client}}
	if family == jobs.ClientLocal {
		return cmd, parseLocal(chunk, &cmd.request)
	}
	if !chunk.Has("fun") {
		return cmd, badRequest("%s takes at least 1 argument (0 given): fun", cmd.client)
	}
	cmd.request.Function, err = functionName(chunk.Get("fun"))
	if err != nil {
		return cmd, err
	}
	if family == jobs.ClientRunner {
		return cmd, parseRunner(chunk, &cmd.request, s.maxDepth)
	}
	parseWheel(chunk, &cmd.request)
	return cmd, nil
}

// functionName leaves it to Salt to say that a name is unknown. A comma would read as a list.
func functionName(v any) (string, error) {
	const longest = 400
	name, _ := v.(string)
	if name == "" || len(name) > longest || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || unicode.IsControl(r) }) {
		return "", malformed("fun must name a function, such as test.ping.")
	}
	return name, nil
}

// arguments returns arg as a list.
func arguments(chunk value.Map) []any {
	arg, present := chunk.Lookup("arg")
	if list, isList := arg.([]any); isList || !present {
		return list
	}
	return []any{arg}
}

// truthy follows Python, to which a form's "false" is true.
func truthy(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) > 0
	case value.Map:
		return len(v) > 0
	case []byte:
		return len(v) > 0
	}
	return v != nil && v != false && v != int64(0) && v != 0.0 && v != ""
}

// text returns a string, or the digits of a number: YAML makes one of a password such as 1234.
func text(v any) string {
	switch v.(type) {
	case string, int64, uint64, value.BigInt:
		return python.Str(v)
	}
	return ""
}

func number(v any) (float64, bool) {
	if f, isFloat := v.(float64); isFloat {
		return f, !math.IsNaN(f)
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(text(v)), 64)
	return f, err == nil && !math.IsNaN(f)
}

// seconds reads a number of them, which may be in quotes.
func seconds(v any) (time.Duration, bool) {
	const century = 100 * 365 * 24 * 60 * 60
	f, ok := number(v)
	return time.Duration(min(max(f, 0), century) * float64(time.Second)), ok
}

// secondsOr returns the first of the values that is a number of seconds, or else the fallback.
func secondsOr(fallback time.Duration, values ...any) time.Duration {
	for _, v := range values {
		if d, ok := seconds(v); ok {
			return d
		}
	}
	return fallback
}
