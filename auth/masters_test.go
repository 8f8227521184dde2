package auth_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"saltgate/auth"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// member is a master of a cluster.
type member struct {
	*fakeMaster
	name    string
	refusal error  // of every password
	renames string // whom it takes every user for
	ahead   time.Duration
	claim   string // the last that it was given
}

func (m *member) Name() string { return m.name }

func (m *member) ClockAhead() time.Duration { return m.ahead }

func (m *member) Login(ctx context.Context, eauth, username, given string) (salt.Token, error) {
	switch {
	case eauth == "saltgate_pam":
		m.claim = given
		return new(fakeMinter).Login(ctx, eauth, username, given)
	case m.refusal != nil:
		return salt.Token{}, m.refusal
	case m.renames != "":
		username = m.renames
	}
	return m.fakeMaster.Login(ctx, eauth, username, given)
}

func (*member) LookupToken(_ context.Context, token string) (salt.Token, error) {
	return salt.Token{Token: token}, nil
}

type clusterFixture struct {
	keyFixture
	east, west *member
}

func newCluster(t *testing.T, acl string) clusterFixture {
	f := clusterFixture{keyFixture: newKeyFixture(t, acl)}
	f.east, f.west = &member{fakeMaster: f.master, name: "east"}, &member{fakeMaster: new(fakeMaster), name: "west"}
	f.west.config.Store(f.east.Config())
	claimed := map[string]bool{}
	claim := func(_ context.Context, id string, _ time.Time) (bool, error) {
		first := !claimed[id]
		claimed[id] = true
		return first, nil
	}
	f.options.Cluster = &auth.Cluster{Masters: []auth.ClusterMaster{f.east, f.west}, Claim: claim}
	f.restart()
	return f
}

// wantRights takes whether the user may run a job on east and on west, as in "true false".
func (f clusterFixture) wantRights(p rights.Viewer, want string) {
	f.t.Helper()
	may := func(master string) bool { return p.On(master).MayRun("web1", "test.ping", nil, nil) }
	if got := fmt.Sprint(may("east"), may("west")); got != want || may("north") {
		f.t.Errorf("the rights on east and west are %s, want %s; on a stranger: %v", got, want, may("north"))
	}
}

func (f clusterFixture) wantError(err, want error) {
	f.t.Helper()
	if !errors.Is(err, want) {
		f.t.Errorf("got the error %v, want %v", err, want)
	}
}

const aliceEverywhere = `{"alice": [".*"], "root": [".*"]}`

func TestEachMasterDecidesALoginForItself(t *testing.T) {
	for _, c := range []struct {
		name, want string
		fault      func(f clusterFixture)
		west       rights.Admission
	}{
		{"both admit", "true true", func(clusterFixture) {}, rights.Admitted},
		{"the first refuses", "false true", func(f clusterFixture) { f.east.refusal = salt.ErrAuthentication }, rights.Admitted},
		{"one is down", "true false", func(f clusterFixture) { f.west.refusal = salt.ErrUnreachable }, rights.Unasked},
		{"one lacks the backend", "true false", func(f clusterFixture) { f.west.config.Store(&salt.Config{}) }, rights.Refused},
		{"one names another user", "true false", func(f clusterFixture) { f.east.renames = "root" }, rights.Refused},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newCluster(t, aliceEverywhere)
			c.fault(f)
			token, p := f.login("alice")
			f.wantRights(p, c.want)
			p, err := auth.New(f.options).Credentials.Authenticate(t.Context(), token)
			if err != nil {
				t.Fatal(err)
			}
			f.wantRights(p, c.want)
			if p.At("west").Admission() != c.west || p.FullRights() != (c.want == "true true") {
				t.Errorf("on another gateway, west's admission is %v and full rights are %v", p.At("west").Admission(), p.FullRights())
			}
		})
	}
}

func TestALoginThatNoMasterAdmits(t *testing.T) {
	f := newCluster(t, aliceEverywhere)
	f.east.refusal, f.west.refusal = salt.ErrUnreachable, salt.ErrUnreachable
	login := auth.Login{Username: "alice", Password: password}
	_, _, err := f.Logins.Login(t.Context(), login)
	f.wantError(err, salt.ErrUnreachable)
	f.west.refusal = salt.ErrAuthentication // a guess counts though another master is down
	_, _, err = f.Logins.Login(t.Context(), login)
	f.wantError(err, salt.ErrAuthentication)
}

func TestAKeyHasNoRightWhereItsLoginWasNotAdmitted(t *testing.T) {
	f := newCluster(t, aliceEverywhere)
	f.east.refusal = salt.ErrAuthentication
	token, p := f.key(nil)
	f.wantRights(p, "false true")

	f.east.refusal = nil
	f.login("alice")
	p, err := auth.New(f.options).Credentials.Authenticate(t.Context(), token)
	if err != nil {
		t.Fatal(err)
	}
	f.wantRights(p, "false true")

	widened := f.keys.keys[p.Credential()]
	widened.WithoutMasters = nil
	f.keys.keys[widened.ID] = widened
	_, err = auth.New(f.options).Credentials.Authenticate(t.Context(), token)
	f.wantError(err, auth.ErrTokenInvalid)

	f.east.refusal = salt.ErrUnreachable
	_, p = f.login("alice")
	_, _, err = f.Keys.Create(t.Context(), p, auth.KeyRequest{Name: "ci"})
	f.wantError(err, auth.ErrNeedsLogin)
}

func TestOneMastersGroupsGiveNoRightOnAnother(t *testing.T) {
	f := newCluster(t, `{"wheel%": [".*"]}`)
	want := func(key *auth.Principal, rights string) {
		t.Helper()
		account, _ := f.Accounts(map[string]auth.Owner{"U1": {User: "pam:alice"}}).Principal(t.Context(), "U1")
		f.wantRights(key, rights)
		f.wantRights(account, rights)
	}
	f.east.template.Groups = []string{"wheel"}
	_, key := f.key(nil)
	want(key, "true false")

	f.west.template.Groups = []string{"wheel"}
	f.login("alice")
	want(key, "true true")

	f.west.refusal = salt.ErrUnreachable // which takes nothing away
	f.login("alice")
	want(key, "true true")

	f.west.refusal = salt.ErrAuthentication
	f.login("alice")
	want(key, "true false")
}

func TestGatewaysShareSessionsAndTickets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCluster(t, aliceEverywhere)
		other := auth.New(f.options)
		token, p := f.login("alice")
		keyToken, key := f.key(nil)
		for _, text := range []string{token, keyToken} {
			_, err := other.Credentials.Authenticate(t.Context(), text)
			f.wantError(err, nil)
		}
		ticket, _, err := f.Tickets.Issue(p)
		f.wantError(err, nil)
		_, err = other.Tickets.Redeem(t.Context(), ticket)
		f.wantError(err, nil)
		_, err = f.Tickets.Redeem(t.Context(), ticket)
		f.wantError(err, auth.ErrTokenInvalid)

		ticket, _, _ = f.Tickets.Issue(p)
		_, err = f.Keys.Revoke(t.Context(), p, key.Credential())
		f.wantError(errors.Join(err, f.Sessions.Logout(t.Context(), p)), nil)
		for _, text := range []string{token, keyToken} {
			_, err = other.Credentials.Authenticate(t.Context(), text)
			f.wantError(err, auth.ErrTokenRevoked)
		}
		_, err = other.Tickets.Redeem(t.Context(), ticket)
		f.wantError(err, auth.ErrTokenRevoked)
		for _, m := range []*member{f.east, f.west} {
			if _, revoked := m.revoked.Load(p.At(m.name).SaltToken()); !revoked {
				t.Errorf("%s was not told to revoke its token", m.name)
			}
		}
	})
}

func TestEachMastersAPIACLHoldsThere(t *testing.T) {
	f := newCluster(t, aliceEverywhere)
	onlyFrom := func(m *member, address string) {
		config := *m.Config()
		config.Raw = config.Raw.With("rest_cherrypy", parse(t, `{"api_acl": {"users": {"alice": ["`+address+`"]}}}`))
		m.config.Store(config.ForRemoteUse())
	}
	onlyFrom(f.east, "192.0.2.1")
	onlyFrom(f.west, "192.0.2.2")
	login := func(address string) (*auth.Principal, error) {
		_, p, err := f.Logins.Login(t.Context(), auth.Login{Username: "alice", Password: password, Eauth: "pam", Address: address})
		return p, err
	}
	for address, want := range map[string]string{"192.0.2.1": "true false", "192.0.2.2": "false true"} {
		p, err := login(address)
		if err != nil {
			t.Fatal(err)
		}
		f.wantRights(p, want)
	}
	_, err := login("192.0.2.3")
	f.wantError(err, salt.ErrAuthentication)
	if tried := f.east.logins.Load() + f.west.logins.Load(); tried != 2 {
		t.Errorf("the masters were given %d passwords, want the 2 that their api_acl allows", tried)
	}
}

func TestAClaimGoesByEachMastersClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCluster(t, `{"alice": [".*"]}`)
		f.east.ahead, f.west.ahead = 40*time.Second, -100*time.Second
		_, key := f.key(nil)
		for _, m := range []*member{f.east, f.west} {
			key.At(m.name).SaltToken()
			var claim jwt.RegisteredClaims
			if _, _, err := jwt.NewParser().ParseUnverified(m.claim, &claim); err != nil {
				t.Fatal(err)
			}
			if left := time.Until(claim.ExpiresAt.Time) - m.ahead; left != 30*time.Second {
				t.Errorf("%s finds that the claim has %v left", m.name, left)
			}
		}
	})
}
