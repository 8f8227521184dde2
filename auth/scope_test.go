package auth_test

import (
	"errors"
	"testing"

	"saltgate/auth"
	"saltgate/internal/base/validation"
)

func TestAPatternThatWouldMatchNothingMakesNoKey(t *testing.T) {
	f := newKeyFixture(t, `{"alice": [".*", "@runner"]}`)
	_, owner := f.login("alice")
	refuses := func(scope auth.Scope, pointer string) {
		t.Helper()
		_, _, err := f.Keys.Create(t.Context(), owner, auth.KeyRequest{Name: "ci", Scope: &scope})
		if invalid, ok := errors.AsType[*validation.Error](err); !ok || invalid.Fields[0].Pointer != pointer {
			t.Errorf("%+v: got %v, want a fault at %s", scope, err, pointer)
		}
	}
	for _, pattern := range []string{
		"test.ping, test.echo", "test.ping,test.echo", "test.ping test.echo", " test.ping", "test", "test.", ".*", `test\..*`,
		"test.(ping|echo)", "@runner", "runner.jobs",
	} {
		refuses(auth.Scope{Functions: []string{"test.ping", pattern}}, "/scope/functions/1")
	}
	refuses(auth.Scope{Targets: []string{"web1,web2"}}, "/scope/targets/0")
	refuses(auth.Scope{Tags: []string{"ci/*, deploy/*"}}, "/scope/tags/0")

	f.key(&auth.Scope{
		Functions: []string{"*", "test*", "state.[a,s]*", "runner.*", "wheel.key.list_all"},
		Targets:   []string{"L@web1,web2", "web[1,2] and G@role:a,b"},
		Tags:      []string{"ci/*", "a[,]b"},
	})
}
