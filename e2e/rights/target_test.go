//go:build linux

package rights_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
	"saltgate/internal/salt/target"
)

func (w *world) testTargets(t *testing.T) {
	for _, line := range []string{
		"glob web[!1]", "glob WEB1", "list web1,db1,gone", "pcre eb", `pcre (?i)WEB\d\Z`, "pcre (?P<n>d)b{,2}",
		"grain roles:WEB", "grain site:new*", "grain rack:row:7", "grain rack:label:a:b", "grain primary:true", "grain rack:row",
		"grain roles:0:db", "grain_pcre roles:(db|cache)$", "ipcidr 127.0.0.0/255.0.0.0", "ipcidr 127.0.0.1", "ipcidr 203.0.113.0/24",
		"compound db1 or web* and web2", "compound web* not web1", "compound not ( web1 or db1 )", "compound G|@rack|label|a:b",
		"compound L@web1,db1 and not E@d", "compound not N@either", "compound N@either and web*",
		"nodegroup names", "nodegroup pattern", "nodegroup spaced", "nodegroup nested",
	} {
		targetType, expr, _ := strings.Cut(line, " ")
		groups := w.master.Config().Nodegroups
		matcher, err := target.Compile(expr, targetType, groups)
		must(t, err)
		var got []string
		for _, id := range minionIDs {
			switch matcher.Match(id, func() (value.Map, bool) { return w.master.Grains(id) }) {
			case target.Yes:
				got = append(got, id)
			case target.Unknown:
				t.Errorf("%s is unknown for %s", line, id)
			case target.No:
			}
		}
		expr, targetType, err = target.ExpandNodegroups(groups, expr, targetType)
		must(t, err)
		published, err := w.master.Publish(t.Context(), salt.Publication{
			Credentials: salt.Credentials{User: "rights"}, Target: expr, TargetType: targetType, Function: "test.ping",
		})
		if !errors.Is(err, salt.ErrNoMinions) {
			must(t, err)
		}
		if !slices.Equal(got, published.Minions) {
			t.Errorf("%s matches %v, but the master lists %v", line, got, published.Minions)
		}
	}
}
