package jobs_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

func parse(body string) (jobs.Request, error) {
	parsed, err := value.ParseJSON([]byte(body), 64)
	if err != nil {
		return jobs.Request{}, err
	}
	fields, _ := parsed.(value.Map)
	return jobs.ParseRequest(fields)
}

const (
	ping   = `"function": "test.ping", "target": "*"`
	secret = "correct-horse-battery"
)

var soundRequests = []struct{ name, fields, want string }{
	{"null counts as absent", ping + `, "client": null, "timeout": null`, `"client":"local","target":"*","target_type":"glob"`},
	{"an array is a list with no id twice", `"function": "a.b", "target": ["b", "a", "b"]`, `"target":["b","a"],"target_type":"list"`},
	{"a list takes commas", `"function": "a.b", "target": " a, b,", "target_type": "list"`, `"target":["a","b"]`},
	{
		"values stay as typed",
		ping + `, "args": ["007", 123456789012345678901234567890, 1.0], "kwargs": {"z": 1, "a": 2}`,
		`["007",123456789012345678901234567890,1.0],"kwargs":{"z":1,"a":2}`,
	},
	{
		"durations have several forms",
		ping + `, "timeout": "2d", "stall_after": "1m 30s", "connect_timeout": 0.5`,
		`"timeout":172800,"on_timeout":"leave","stall_after":90,"connect_timeout":0.5`,
	},
	{"false is not absent", ping + `, "progress": false, "sensitive": false`, `"progress":false,"sensitive":false`},
}

func TestSoundRequests(t *testing.T) {
	for _, c := range soundRequests {
		r, err := parse("{" + c.fields + "}")
		if got := string(value.JSON(r)); err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, %v", c.name, got, err)
		}
	}
}

func TestAFaultPointsAtItsFieldAndQuotesNoArgument(t *testing.T) {
	for _, c := range []struct{ fields, pointers, says string }{
		{``, "/function /target", "required"},
		{ping + `, "timout": 5`, "/timout", `Did you mean "timeout"?`},
		{ping + `, "plain": "region"`, "/plain", "an array"},
		{ping + `, "plain": ["region", 1, ""]`, "/plain/1 /plain/2", "A key is a string"},
		{ping + `, "arg": []`, "/arg", `Did you mean "args"?`},
		{ping + `, "a/b~": 1`, "/a~1b~0", "Unknown field"},
		{ping + `, "client": "locl"`, "/client", `Did you mean "local"?`},
		{ping + `, "client": "runner"`, "/target", "runs on the master"},
		{ping + `, "args": "` + secret + `"`, "/args", "an array"},
		{ping + `, "args": [1, {"__kwarg__": true}]`, "/args/1", "go in kwargs"},
		{ping + `, "kwargs": {"__pub_user": "` + secret + `"}`, "/kwargs/__pub_user", "two underscores"},
		{ping + `, "timeout": 0, "stall_after": "NaN", "connect_timeout": 1e300`, "/timeout /stall_after /connect_timeout", "above 0"},
		{ping + `, "timeout": "soon"`, "/timeout", "number of seconds"},
		{ping + `, "sensitive": "true"`, "/sensitive", "without quotes"},
		{ping + `, "labels": {"a=b": "c", "n": 1}`, "/labels/a=b /labels/n", "a string"},
		{`"function": "cmd.run ` + secret + `", "target": "*"`, "/function", "go in args"},
		{`"function": "test.ping,cmd.run", "target": "*"`, "/function", "a module and a name"},
		{`"function": "a.b", "target": []`, "/target", "empty"},
		{`"function": "a.b", "target": ""`, "/target", "Bad target"},
		{`"function": "a.b", "target": ["a", 1, "../b"]`, "/target/1 /target/2", "no slash"},
		{`"function": "a.b", "target": ["a"], "target_type": "glob"`, "/target", "must be a string"},
		{`"function": "a.b", "target": "web* and", "target_type": "compound"`, "/target", "Bad target"},
	} {
		_, err := parse("{" + c.fields + "}")
		invalid, ok := errors.AsType[*validation.Error](err)
		if !ok {
			t.Errorf("%s: got %v", c.fields, err)
			continue
		}
		var pointers []string
		for _, field := range invalid.Fields {
			pointers = append(pointers, field.Pointer)
		}
		if strings.Join(pointers, " ") != c.pointers || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %s saying %q", c.fields, invalid.Fields, c.pointers, c.says)
		}
	}
}

// A rerun reads the stored request, so whatever is accepted must survive storage.
func FuzzParseRequest(f *testing.F) {
	for _, c := range soundRequests {
		f.Add("{" + c.fields + "}")
	}
	f.Fuzz(func(t *testing.T, body string) {
		r, err := parse(body)
		if err != nil {
			return
		}
		stored, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		var restored jobs.Request
		if err := json.Unmarshal(stored, &restored); err != nil {
			t.Fatal(err)
		}
		if again := value.JSON(restored); string(value.JSON(r)) != string(again) {
			t.Errorf("%s came back as %s", stored, again)
		}
	})
}
