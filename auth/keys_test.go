package auth_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
	"saltgate/internal/config"
	"saltgate/internal/salt"
)

const day = 24 * time.Hour

// fakeKeys is for one goroutine at a time.
type fakeKeys struct {
	keys   map[string]auth.Key
	logins map[string][]byte
}

func (s *fakeKeys) AddKey(_ context.Context, key auth.Key, _ int) error {
	s.keys[key.ID] = key
	return nil
}

func (s *fakeKeys) Keys(_ context.Context, filter auth.KeyFilter) ([]auth.Key, error) {
	if key, found := s.keys[filter.ID]; found {
		return []auth.Key{key}, nil
	}
	return nil, nil
}

func (s *fakeKeys) RevokeKey(_ context.Context, id string, at time.Time) error {
	key := s.keys[id]
	key.RevokedAt = &at
	s.keys[id] = key
	return nil
}

func (s *fakeKeys) ConfirmKey(_ context.Context, id string) error {
	key := s.keys[id]
	key.UnconfirmedSince = nil
	s.keys[id] = key
	return nil
}

func (s *fakeKeys) TouchKey(context.Context, string, time.Time) error { return nil }

func (s *fakeKeys) SaveLastLogin(_ context.Context, user string, sealed []byte) error {
	s.logins[user] = sealed
	return nil
}

func (s *fakeKeys) LastLogin(_ context.Context, user string) ([]byte, error) {
	return s.logins[user], nil
}

// fakeMinter knows only the token that it made last.
type fakeMinter struct {
	live     string
	made     int
	down     bool
	password string // of the last login
}

func (m *fakeMinter) Login(_ context.Context, _, _, password string) (salt.Token, error) {
	m.password = password
	if m.down {
		return salt.Token{}, salt.ErrUnreachable
	}
	m.made++
	m.live = strings.Repeat("t", m.made)
	return salt.Token{Token: m.live, Start: time.Now(), Expire: time.Now().Add(lifetime)}, nil
}

func (m *fakeMinter) LookupToken(_ context.Context, token string) (salt.Token, error) {
	if m.down {
		return salt.Token{}, salt.ErrUnreachable
	} else if token != m.live {
		return salt.Token{}, salt.ErrAuthentication
	}
	return salt.Token{Token: token}, nil
}

type keyFixture struct {
	*fixture
	keys   *fakeKeys
	minter *fakeMinter
}

func newKeyFixture(t testing.TB, acl string) keyFixture {
	f := keyFixture{newFixture(t, `{}`), &fakeKeys{map[string]auth.Key{}, map[string][]byte{}}, new(fakeMinter)}
	f.options.Keys, f.options.Minter = f.keys, f.minter
	f.options.KeySettings = config.Keys{MaxLifetime: 365 * day, GroupsMaxAge: 30 * day}
	f.sections(acl, acl)
	f.restart()
	return f
}

func (f keyFixture) sections(own, delegated string) {
	f.configure(`{"saltgate_public_key": "` + auth.PublicKey(f.options.Key) + `",
		"external_auth": {"pam": ` + own + `, "saltgate_pam": ` + delegated + `}}`)
}

func (f keyFixture) key(scope *auth.Scope) (string, *auth.Principal) {
	f.t.Helper()
	_, owner := f.login("alice")
	_, token, err := f.Keys.Create(f.t.Context(), owner, auth.KeyRequest{Name: "ci", Scope: scope})
	if err != nil {
		f.t.Fatal(err)
	}
	p, err := f.Credentials.Authenticate(f.t.Context(), token)
	if err != nil {
		f.t.Fatal(err)
	}
	return token, p
}

func TestScopeNarrowsEveryRight(t *testing.T) {
	for want, scope := range map[string]*auth.Scope{
		"ping-web ping-db cmd-web compound everywhere runner jobs minions db full tag fire": nil,
		"ping-web ping-db cmd-web compound everywhere minions db":                           {Functions: []string{"*"}},
		"ping-web ping-db everywhere minions db":                                            {Functions: []string{"test.*"}},
		"ping-web cmd-web compound":                                                         {Targets: []string{"G@role:web"}},
		"runner":                                                                            {Functions: []string{"runner.manage.*"}},
		"tag fire":                                                                          {Tags: []string{"saltgate/user/*"}},
	} {
		_, p := newKeyFixture(t, `{"alice": [".*", "@runner"]}`).key(scope)
		var got []string
		for name, has := range map[string]bool{
			"ping-web": p.MayRun("web1", "test.ping", nil, nil), "ping-db": p.MayRun("db1", "test.ping", nil, nil),
			"cmd-web": p.MayRun("web1", "cmd.run", nil, nil), "compound": p.MayRun("web1", "test.ping,cmd.run", nil, nil),
			"everywhere": p.MayRunEverywhere("test.ping", nil, nil), "runner": p.MayCall("runner", "manage.up", nil, nil),
			"jobs": p.SeesAllJobs(), "minions": p.SeesAllMinions(), "db": p.SeesMinion("db1"), "full": p.FullRights(),
			"tag": p.SeesTag("saltgate/user/a"), "fire": p.MayFire("saltgate/user/a"),
		} {
			if has {
				got = append(got, name)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want))) {
			t.Errorf("%+v gives %v, want %s", scope, got, want)
		}
	}
	if _, p := newKeyFixture(t, `{"alice": ["test.*"]}`).key(&auth.Scope{Functions: []string{"*"}}); p.MayRunSomewhere("cmd.run") {
		t.Error("a scope widened the ACL")
	}
}

func TestKeyHasTheGroupsOfTheLastLoginForALimitedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{"ops%": [".*"]}`)
		loginWith := func(groups ...string) {
			f.master.template.Groups = groups
			_, _, _ = f.Logins.Login(t.Context(), auth.Login{Username: "alice", Password: password})
		}
		loginWith("ops")
		token, held := f.key(nil)
		loginWith()
		if held.FullRights() {
			t.Error("the key kept a group that a refused login lacked")
		}
		loginWith("ops")
		if !held.FullRights() {
			t.Error("the key did not regain the group")
		}
		f.restart()
		time.Sleep(29 * day)
		held, err := f.Credentials.Authenticate(t.Context(), token)
		if err != nil || !held.FullRights() {
			t.Fatalf("after a restart and 29 days: %v", err)
		}
		time.Sleep(day)
		if _, err := f.Credentials.Authenticate(t.Context(), token); !errors.Is(err, auth.ErrNoRights) || held.FullRights() {
			t.Errorf("after 30 days: %v", err)
		}
		time.Sleep(60 * day)
		if _, err := f.Credentials.Resume(t.Context(), held.Credential()); !errors.Is(err, auth.ErrTokenExpired) {
			t.Errorf("after 90 days: %v", err)
		}
	})
}

func TestKeyStopsOnceItsSectionGivesMoreThanItsOwnerHas(t *testing.T) {
	f := newKeyFixture(t, `{"alice": [".*"]}`)
	token, held := f.key(nil)
	f.sections(`{"alice": ["test.*"]}`, `{"alice": [".*"]}`)
	_, err := f.Credentials.Authenticate(t.Context(), token)
	given := held.SaltToken()
	if !errors.Is(err, auth.ErrNotSetUp) || given == f.minter.live || given == "" || held.MayRunSomewhere("cmd.run") {
		t.Errorf("got %v and the Salt token %q", err, given)
	}
}

func TestSaltTokenOfAKeyStaysLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{"alice": [".*"]}`)
		token, held := f.key(nil)
		after := func(what string, wait time.Duration, made int) {
			time.Sleep(wait)
			if got := held.SaltToken(); got != f.minter.live || f.minter.made != made {
				t.Errorf("%s: got %q as token %d, want token %d", what, got, f.minter.made, made)
			}
		}
		after("while it is young", time.Hour, 1)
		after("at half its life", lifetime/2, 2)
		f.minter.live = ""
		after("once the master has lost it", time.Minute, 3)

		f.minter.down = true
		f.restart()
		_, err := f.Credentials.Authenticate(t.Context(), token)
		if _, resumed := f.Credentials.Resume(t.Context(), held.Credential()); err != nil || !errors.Is(resumed, salt.ErrUnreachable) {
			t.Errorf("with the master down, Authenticate gave %v and Resume %v", err, resumed)
		}
	})
}

func TestEditedKeyIsNotValid(t *testing.T) {
	f := newKeyFixture(t, `{"alice": [".*"]}`)
	token, held := f.key(&auth.Scope{Functions: []string{"test.ping"}})
	row := f.keys.keys[held.Credential()]
	row.Scope = nil
	f.keys.keys[row.ID] = row
	f.restart()
	if _, err := f.Credentials.Authenticate(t.Context(), token); !errors.Is(err, auth.ErrTokenInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestNameMayNotGainAnothersEntries(t *testing.T) {
	f := newFixture(t, `{"external_auth": {"pam": {"*": ["test.ping"], "ops-lead": [".*"], "ops-l.ad": ["test.*"],
		"a.b+c@example.com": ["test.*"], "a.b@example.com": ["test.*"], "a-b@example.com": ["test.*"]}}}`)
	for name, admitted := range map[string]bool{
		"ops-lead": true, "a.b+c@example.com": true, "a.b@example.com": true, "new.comer@example.com": true,
		"ops-l.ad": false, "ops*": false, "x|ops-lead": false, "ops-lead+": false, "op[s]-lead": false,
	} {
		_, _, err := f.Logins.Login(t.Context(), auth.Login{Username: name, Password: password})
		if errors.Is(err, auth.ErrNoRights) == admitted {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add("sgk_")
	f.Add("sgk_AAAAAAAAAAAA_B")
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := newKeyFixture(t, `{}`).Credentials.Authenticate(t.Context(), token); !errors.Is(err, auth.ErrTokenInvalid) {
			t.Errorf("got %v", err)
		}
	})
}
