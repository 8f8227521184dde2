package auth_test

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAServicePrincipalHasTheGroupsOfARecentLoginAndNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{"ops%": [".*"]}`)
		f.master.template.Groups = []string{"ops"}
		p, err := f.Users.ServicePrincipal(t.Context(), "pam:alice", "hook:a")
		if err != nil || p.FullRights() {
			t.Fatalf("before any login: full rights, or %v", err)
		}
		f.login("alice")
		if !p.FullRights() {
			t.Error("after a login: no rights")
		}
		if token := p.SaltToken(); token != "(none)" || f.minter.made != 0 {
			t.Errorf("got the Salt token %q", token)
		}
		time.Sleep(31 * day)
		if p.FullRights() {
			t.Error("the groups of an old login still count")
		}
	})
}
