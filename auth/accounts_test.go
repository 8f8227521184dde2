package auth_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
)

func TestAnAccountIsAPersonForAsLongAsItIsTheirs(t *testing.T) {
	f := newKeyFixture(t, `{"alice": ["test.*"], "bob": [".*"]}`)
	owned := func(user string) *auth.Accounts {
		return f.Accounts(map[string]auth.Owner{"slack/T1/U1": {User: user}})
	}
	p, err := owned("pam:alice").Principal(t.Context(), "slack/T1/U1")
	if err != nil || p.ID() != "pam:alice" || p.Automated() || p.FullRights() || p.SaltToken() != "t" {
		t.Fatalf("got %v, %v", p, err)
	}
	if _, err := owned("pam:alice").Principal(t.Context(), "slack/T2/U1"); !errors.Is(err, auth.ErrUnknownAccount) {
		t.Errorf("in another workspace: %v", err)
	}
	_, session := f.login("bob")
	f.restart()
	for credential, user := range map[string]string{p.Credential(): "pam:alice", session.Credential(): "pam:bob"} {
		if again, err := owned("pam:alice").Resume(t.Context(), credential); err != nil || again.ID() != user {
			t.Errorf("resumed %v, %v; want %s", again, err, user)
		}
	}
	for name, resume := range map[string]func() (*auth.Principal, error){
		"given to another": func() (*auth.Principal, error) { return owned("pam:bob").Resume(t.Context(), p.Credential()) },
		"removed":          func() (*auth.Principal, error) { return f.Accounts(nil).Resume(t.Context(), p.Credential()) },
		"with chat off":    func() (*auth.Principal, error) { return f.Credentials.Resume(t.Context(), p.Credential()) },
	} {
		if _, err := resume(); !errors.Is(err, auth.ErrTokenRevoked) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := f.Credentials.Authenticate(t.Context(), p.Credential()); !errors.Is(err, auth.ErrTokenInvalid) {
		t.Errorf("the credential as a token: %v", err)
	}
}

func TestAnAccountHasItsListedGroupsOrThoseOfALogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{"ops%": [".*"]}`)
		accounts := f.Accounts(map[string]auth.Owner{"listed": {User: "pam:bob", Groups: []string{"ops"}}, "plain": {User: "pam:alice"}})
		want := func(account string, wanted error) {
			t.Helper()
			if _, err := accounts.Principal(t.Context(), account); !errors.Is(err, wanted) {
				t.Errorf("%s: got %v, want %v", account, err, wanted)
			}
		}
		want("plain", auth.ErrNoRights)
		f.master.template.Groups = []string{"ops"}
		f.login("alice")
		want("plain", nil)
		time.Sleep(31 * day)
		want("plain", auth.ErrNoRights)
		want("listed", nil)
	})
}
