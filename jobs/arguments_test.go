package jobs_test

import (
	"errors"
	"strings"
	"testing"

	"saltgate/internal/base/validation"
	"saltgate/internal/base/value"
	"saltgate/jobs"
)

func TestArgvGivesTheSameRequestAsTypedValues(t *testing.T) {
	for _, call := range []string{ping, `"client": "runner", "function": "manage.up"`, `"client": "wheel", "function": "key.finger"`} {
		words, err := parse(`{` + call + `, "argv": ["a", "remove_existing=False", "1.10", "pillar={v: 2}"]}`)
		typed, _ := parse(`{` + call + `, "args": ["a", "1.10"], "kwargs": {"remove_existing": false, "pillar": {"v": 2}}}`)
		if got, want := string(jobs.Encode(words)), string(jobs.Encode(typed)); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestFaultyArgumentsAreRefusedAtTheirPlace(t *testing.T) {
	const mask = "the mask"
	for fields, want := range map[string][2]string{
		`"argv": ["a"], "args": []`:                                    {"/argv", "in place of"},
		`"argv": [], "kwargs": {"a": 1}`:                               {"/argv", "in place of"},
		`"argv": "a b"`:                                                {"/argv", "an array of words"},
		`"argv": ["a", 1]`:                                             {"/argv/1", "must be a string"},
		`"argv": ["a=1", "a=2"]`:                                       {"/argv/1", "given twice"},
		`"argv": ["a", "__pub_user=root"]`:                             {"/argv/1", "two underscores"},
		`"argv": ["a=1", "{__kwarg__: true}"]`:                         {"/argv/1", "without __kwarg__"},
		`"argv": ["` + strings.Repeat("[", 63) + `"]`:                  {"/argv/0", "nested more than 62"},
		`"argv": ["a=1", "********"]`:                                  {"/argv/1", mask},
		`"argv": ["pillar={\"version\": \"********\"}"]`:               {"/argv/0", mask},
		`"args": ["******** Hi ********", ["********"]]`:               {"/args/1", mask},
		`"kwargs": {"pillar": {"a": {"********": 1}}}`:                 {"/kwargs/pillar", mask},
		`"kwargs": {"pillar": {"url": "https://bob:********@a.org/"}}`: {"/kwargs/pillar", mask},
		`"args": ["mysql --password=******** app"]`:                    {"/args/0", mask},
		`"kwargs": {"contents": "user = a\npassword = ********\n"}`:    {"/kwargs/contents", mask},
	} {
		_, err := parse(`{"target": "*", "function": "cmd.run", ` + fields + `}`)
		invalid, ok := errors.AsType[*validation.Error](err)
		if !ok || invalid.Fields[0].Pointer != want[0] || !strings.Contains(invalid.Fields[0].Detail, want[1]) {
			t.Errorf("%s: got %#v, want %q", fields, err, want)
		}
	}
}

func TestStarsThatAreNoMaskAreSent(t *testing.T) {
	texts := []string{"echo '******** WARNING ********'", "********\nWelcome\n********", "*********", "password=****", "* * * * *"}
	for _, text := range texts {
		quoted := string(value.JSON(text))
		_, err := parse(`{"target": "*", "function": "cmd.run", "args": [` + quoted + `], "kwargs": {"pillar": {"motd": ` + quoted + `}}}`)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
