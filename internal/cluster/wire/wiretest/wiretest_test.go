package wiretest_test

import (
	"path/filepath"
	"testing"

	"saltgate/internal/cluster/wire/wiretest"
)

// recorder notes a failure in place of failing the test.
type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Errorf(string, ...any) { r.failed = true }

func TestOnlyAChangeOfTheFormatFails(t *testing.T) {
	type inner struct{ Name string }
	type renamed struct{ Title string }
	type tagged struct {
		Title string `json:"Name" wire:"Name"`
	}
	type outer[Item, Number any] struct {
		Items []*Item
		Count Number
	}
	for name, check := range map[string]func(testing.TB, string, wiretest.Samples){
		"packed": wiretest.CheckPacked, "JSON": wiretest.CheckJSON,
	} {
		golden := filepath.Join(t.TempDir(), "format.golden")
		t.Setenv("UPDATE_GOLDEN", "1")
		check(t, golden, wiretest.Samples{"message": outer[inner, int]{}})
		t.Setenv("UPDATE_GOLDEN", "")
		for _, test := range []struct {
			change string
			sample any
			fails  bool
		}{
			{"a rename with a tag", outer[tagged, int]{}, false},
			{"a rename without a tag", outer[renamed, int]{}, true},
			{"another type", outer[inner, string]{}, true},
			{"a dropped field", outer[struct{}, int]{}, true},
		} {
			r := &recorder{TB: t}
			check(r, golden, wiretest.Samples{"message": test.sample})
			if r.failed != test.fails {
				t.Errorf("%s, %s: failed is %v", name, test.change, r.failed)
			}
		}
	}
}
