package access

import (
	"fmt"
	"testing"
	"time"

	"saltgate/jobs"
)

func TestAJobMustSatisfyEveryGatewaysPolicy(t *testing.T) {
	lax := Policy{Expires: time.Hour, Exempt: []string{"state.single"}, Rules: []Rule{{Functions: []string{"cmd.*"}}}}
	strict := Policy{Expires: time.Minute, Rules: []Rule{
		{Functions: []string{"cmd.*"}, Approvers: []string{"ops%"}}, {Functions: []string{"pkg.*"}, MinMinions: 3},
	}}
	local := func(function string) jobs.Request { return jobs.Request{Client: jobs.ClientLocal, Function: function} }
	for _, pair := range [][2]Policy{{lax, strict}, {strict, lax}} {
		p := pair[0]
		p.Others = func() []Policy { return pair[1:] }
		approval := p.ApprovalFor(local("cmd.run"), 1)
		if approval == nil || len(approval.Approvers) != 2 || time.Until(approval.ExpiresAt) > time.Minute {
			t.Errorf("cmd.run needs %+v", approval)
		}
		got := fmt.Sprint(p.CountsMinions(local("pkg.install")), p.ApprovalFor(local("pkg.install"), 3) != nil,
			p.ApprovalFor(local("state.single"), 1) != nil, p.ApprovalFor(local("pkg.install"), 2) != nil)
		if got != "true true true false" {
			t.Errorf("got %s", got)
		}
	}
	none := Policy{Others: func() []Policy { return []Policy{lax} }}
	if !none.HasRules() || none.ApprovalFor(local("state.single"), 1) != nil {
		t.Error("a gateway without rules changes what the other's mean")
	}
}
