package auth_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
	"saltgate/internal/base/seal"
	"saltgate/internal/rules/rights"
	"saltgate/internal/salt"
)

// The first release wrote the files in testdata, at the time with which synctest starts: what it
// stored, and what its clients held. Every later version must read them, so never write them again.

const opsMayDoAll = `{"ops%": [".*"]}`

// loadReleased gives the fixture that release's key and store, and returns what the clients held.
func (f keyFixture) loadReleased(file string) (held map[string]string) {
	f.t.Helper()
	var released struct {
		Held     map[string]string
		Sessions []auth.SessionRecord
		Keys     []struct {
			Key  auth.Key
			Hash []byte
		}
		LastLogins map[string][]byte `json:"last_logins"`
	}
	text, err := os.ReadFile("testdata/" + file)
	if err == nil {
		err = json.Unmarshal(text, &released)
	}
	if err == nil {
		f.options.Key, err = seal.Read("testdata/test-only.key")
	}
	if err != nil {
		f.t.Fatal(err)
	}
	for _, record := range released.Sessions {
		f.store.records[record.ID] = record
	}
	for _, row := range released.Keys {
		row.Key.Hash = row.Hash
		f.keys.keys[row.Key.ID] = row.Key
	}
	f.keys.logins = released.LastLogins
	f.sections(opsMayDoAll, opsMayDoAll)
	f.restart()
	return released.Held
}

func (f *fixture) holder(token string) *auth.Principal {
	f.t.Helper()
	p, err := f.Credentials.Authenticate(f.t.Context(), token)
	if err != nil {
		f.t.Fatalf("%s: %v", token, err)
	}
	return p
}

// tokenMaster knows every Salt token, and none of its groups.
type tokenMaster struct{ auth.TokenMaster }

func (tokenMaster) LookupToken(_ context.Context, token string) (salt.Token, error) {
	return salt.Token{Token: token, Eauth: "pam", Name: "alice"}, nil
}

func TestReleasedSessionsAndKeysStillWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{}`)
		held := f.loadReleased("alone.json")
		for name, life := range map[string]time.Duration{"session": lifetime, "salt-api session": lifetime, "key": 90 * day} {
			p := f.holder(held[name])
			if p.ID() != "pam:alice" || !p.FullRights() || time.Until(p.ExpiresAt()) != life {
				t.Errorf("the %s is of %v, with the groups %v, until %v", name, p, p.Groups(), p.ExpiresAt())
			}
		}
		if got := f.holder(held["session"]).SaltToken(); got != held["salt token of the session"] {
			t.Errorf("the session has the Salt token %q", got)
		}
		narrowed := f.holder(held["narrowed key"])
		if !narrowed.MayRun("web1", "test.ping", nil, nil) || narrowed.MayRun("db1", "test.ping", nil, nil) {
			t.Error("the narrowed key has lost its scope")
		}
		p, err := f.SaltAPITokens(tokenMaster{}).Authenticate(t.Context(), held["salt token"])
		if err != nil || !slices.Equal(p.Groups(), []string{"borrowed", "ops"}) {
			t.Errorf("the session of a Salt token was not found: %v", err)
		}
		accounts := f.Accounts(map[string]auth.Owner{"slack/T1/U1": {User: "pam:alice"}})
		_, err = accounts.Resume(t.Context(), held["chat credential"])
		wantError(t, "a chat account's credential", err, nil)

		f.configure(`{"keep_acl_in_token": true, "external_auth": {"pam": {}}}`)
		if p := f.holder(held["session with its ACL"]); !p.MayRun("web1", "test.ping", nil, nil) || p.FullRights() {
			t.Errorf("the session with an ACL of its own has %v", p.Permissions())
		}
	})
}

// Masters have the public key in their config, and the eauth module that reads the claim.
func TestTheMasterGetsTheReleasedClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFixture(t, `{}`)
		held := f.loadReleased("alone.json")
		f.holder(held["key"]).SaltToken()
		if f.minter.password != held["claim"] || auth.PublicKey(f.options.Key) != held["public key"] {
			t.Errorf("the claim is %s, and the public key %s", f.minter.password, auth.PublicKey(f.options.Key))
		}
	})
}

func TestReleasedCredentialsKeepTheirRightsOnEachMaster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newCluster(t, `{}`)
		held := f.loadReleased("cluster.json")
		f.west.config.Store(f.east.Config())
		for name, want := range map[string]rights.Admission{
			"admitted": rights.Admitted, "refused": rights.Refused, "unasked": rights.Unasked,
			"key": rights.Admitted, "key without west": rights.Refused,
		} {
			p := f.holder(held[name])
			west := p.At("west")
			if west.Admission() != want || slices.Contains(west.Groups(), "west") != (want == rights.Admitted) && !p.Automated() {
				t.Errorf("%s: west's admission is %v, with the groups %v", name, west.Admission(), west.Groups())
			}
			if want == rights.Admitted {
				f.wantRights(p, "true true")
			} else {
				f.wantRights(p, "true false")
			}
		}
		if groups := f.holder(held["key"]).At("west").Groups(); !slices.Equal(groups, []string{"ops", "west"}) {
			t.Errorf("the last login gives a key the groups %v on west", groups)
		}
		p, err := f.Tickets.Redeem(t.Context(), held["ticket"])
		if err != nil || p.Credential() != f.holder(held["admitted"]).Credential() {
			t.Errorf("the ticket gave %v, %v", p, err)
		}
	})
}
