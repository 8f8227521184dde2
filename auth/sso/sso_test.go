package sso

import (
	"context"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"saltgate/internal/config"
)

// fixture stands in for a provider that signs what no honest one would.
type fixture struct {
	*Provider
	private ed25519.PrivateKey
	keyID   string
	fetches int
	down    bool
}

func newFixture(t testing.TB) *fixture {
	settings := config.Default().SSO
	settings.Issuer, settings.ClientID, settings.GroupsClaim = "https://id.example.com", "saltgate", "realm.roles"
	provider, err := New(settings, nil)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{Provider: provider, private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), keyID: "one"}
	f.metadata.fetch = func(context.Context) (*metadata, error) {
		f.fetches++
		if f.down {
			return nil, errors.New("connection refused")
		}
		return &metadata{Provider: new(oidc.Provider), keys: []jose.JSONWebKey{{Key: f.private.Public(), KeyID: f.keyID}}}, nil
	}
	return f
}

func (f *fixture) token(keyID string, changes jwt.MapClaims) string {
	fields := jwt.MapClaims{
		"iss": f.settings.Issuer, "aud": "saltgate", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": "n",
		"email": "ada@example.com", "email_verified": true, "realm": map[string]any{"roles": []string{"ops"}},
	}
	maps.Copy(fields, changes)
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, fields)
	token.Header["kid"] = keyID
	signed, _ := token.SignedString(f.private)
	return signed
}

func TestTokensAreCheckedAsTheSpecificationSays(t *testing.T) {
	both := []string{"saltgate", "other"}
	for _, c := range []struct {
		claim         string
		changes       jwt.MapClaims
		bearer, login error
	}{
		{"a good token passes", nil, nil, nil},
		{"the issuer must be exact", jwt.MapClaims{"iss": "https://id.example.com/"}, ErrRefused, ErrRefused},
		{"the audience must be ours", jwt.MapClaims{"aud": "other"}, ErrRefused, ErrRefused},
		{"a login with two audiences needs azp", jwt.MapClaims{"aud": both}, nil, ErrRefused},
		{"azp vouches for them", jwt.MapClaims{"aud": both, "azp": "saltgate"}, nil, nil},
		{"a login's azp must be ours", jwt.MapClaims{"azp": "other"}, nil, ErrRefused},
		{"a login needs its nonce", jwt.MapClaims{"nonce": "other"}, nil, ErrRefused},
		{"it expires", jwt.MapClaims{"exp": 1}, ErrExpired, ErrRefused},
		{"it is not valid early", jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}, ErrRefused, ErrRefused},
		{"an address must be verified", jwt.MapClaims{"email_verified": "false"}, ErrRefused, ErrRefused},
		{"a logout token is no login", jwt.MapClaims{"events": map[string]any{}}, ErrRefused, ErrRefused},
	} {
		f := newFixture(t)
		token := f.token("one", c.changes)
		user, err := f.Bearer(t.Context(), token)
		if !errors.Is(err, c.bearer) || err == nil && (user.Name != "ada@example.com" || !slices.Equal(user.Groups, []string{"ops"})) {
			t.Errorf("%s: as a bearer token it gave %+v, %v", c.claim, user, err)
		}
		tokens := new(oauth2.Token).WithExtra(map[string]any{"id_token": token})
		if _, err := f.identify(t.Context(), f.metadata.known, tokens, "n"); !errors.Is(err, c.login) {
			t.Errorf("%s: in a login it gave %v", c.claim, err)
		}
	}
}

func TestKeysFollowTheProviderAndOutlastIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		want := func(what, keyID string, wanted error) {
			t.Helper()
			if _, err := f.Bearer(t.Context(), f.token(keyID, nil)); !errors.Is(err, wanted) {
				t.Errorf("%s: got %v, want %v", what, err, wanted)
			}
		}
		for range 50 {
			want("a made-up key", "unknown", ErrRefused)
		}
		if f.fetches != 1 {
			t.Errorf("made-up keys caused %d fetches", f.fetches)
		}
		f.keyID = "two"
		time.Sleep(fetchPause)
		want("a new key", "two", nil)
		f.keyID = "three"
		time.Sleep(keysLifetime)
		want("a withdrawn key", "two", ErrRefused)
		f.down = true
		time.Sleep(2 * keysLifetime)
		want("a known key in an outage", "three", nil)
		want("an unknown key in an outage", "four", ErrUnreachable)
	})
}

func FuzzBearer(f *testing.F) {
	f.Add("eyJhbGciOiJub25lIn0.eyJpc3MiOiJodHRwczovL2lkLmV4YW1wbGUuY29tIn0.")
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := newFixture(t).Bearer(t.Context(), token); !errors.Is(err, ErrRefused) {
			t.Errorf("got %v", err)
		}
	})
}
