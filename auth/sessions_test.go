package auth_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"saltgate/auth"
	"saltgate/internal/salt"
)

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave %v, want %v", what, got, want)
	}
}

func (f *fixture) authError(token string) error {
	_, err := f.Credentials.Authenticate(f.t.Context(), token)
	return err
}

func TestASessionSurvivesARestartAndIsReadOnce(t *testing.T) {
	f := newFixture(t, `{"keep_acl_in_token": true, "external_auth": {"pam": {}}}`)
	f.master.template = salt.Token{Groups: []string{"wheel-group"}, HasAuthList: true, AuthList: parse(t, `[{"web*": ["test.*"]}]`).([]any)}
	token, before := f.login("alice")
	f.restart()
	for range 3 {
		after, err := f.Credentials.Authenticate(t.Context(), token)
		if err != nil {
			t.Fatal(err)
		}
		if after.ID() != "pam:alice" || after.SaltToken() != before.SaltToken() || !after.ExpiresAt().Equal(before.ExpiresAt()) ||
			!slices.Equal(after.Groups(), before.Groups()) || !after.MayRun("web1", "test.ping", nil, nil) {
			t.Errorf("%v came back different", after)
		}
	}
	if f.store.reads != 1 {
		t.Errorf("the store was read %d times", f.store.reads)
	}
	for _, record := range f.store.records {
		if bytes.Contains(record.Sealed, []byte(before.SaltToken())) || bytes.Contains(record.Sealed, []byte("wheel-group")) {
			t.Error("the store holds the token in the clear")
		}
	}
}

func TestOnlyOurOwnTokensPass(t *testing.T) {
	f := newFixture(t, adminConfig)
	token, _ := f.login("alice")
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claims); err != nil {
		t.Fatal(err)
	}
	sign := func(method jwt.SigningMethod, key any) string {
		signed, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return signed
	}
	ours := f.options.Key.Derive("session jwt")
	wantError(t, "our key and method", f.authError(sign(jwt.SigningMethodHS256, ours)), nil)
	for what, forged := range map[string]string{
		"nothing": "", "a cut token": token[:len(token)-1], "a huge token": strings.Repeat("a", 1<<20),
		"no signature":   sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"another method": sign(jwt.SigningMethodHS512, ours), "another key": sign(jwt.SigningMethodHS256, []byte("other")),
	} {
		wantError(t, what, f.authError(forged), auth.ErrTokenInvalid)
	}
	for id, record := range f.store.records {
		record.Name = "bob"
		f.store.records[id] = record
	}
	f.restart()
	wantError(t, "a session renamed in the store", f.authError(token), auth.ErrTokenInvalid)
}

func TestTheEndOfASessionEndsItsStreamsWithTheReason(t *testing.T) {
	for claim, c := range map[string]struct {
		end  func(context.Context, *fixture, *auth.Principal)
		want error
	}{
		"logout": {func(ctx context.Context, f *fixture, p *auth.Principal) { _ = f.Sessions.Logout(ctx, p) }, auth.ErrTokenRevoked},
		"expire": {func(ctx context.Context, f *fixture, p *auth.Principal) { f.Sessions.Expire(ctx, p) }, auth.ErrTokenExpired},
		"time":   {func(context.Context, *fixture, *auth.Principal) { time.Sleep(lifetime - time.Hour) }, auth.ErrTokenExpired},
	} {
		t.Run(claim, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, adminConfig)
				token, p := f.login("alice")
				time.Sleep(time.Hour)
				otherToken, other := f.login("alice")
				stream, cancel := f.Credentials.Watch(t.Context(), p)
				defer cancel()
				otherStream, cancel := f.Credentials.Watch(t.Context(), other)
				defer cancel()

				c.end(stream, f, p)
				synctest.Wait()
				late, cancel := f.Credentials.Watch(t.Context(), p)
				defer cancel()
				_, _, ticketErr := f.Tickets.Issue(p)
				wantError(t, "the stream", context.Cause(stream), c.want)
				wantError(t, "a later stream", context.Cause(late), c.want)
				wantError(t, "the token", f.authError(token), c.want)
				wantError(t, "a ticket", ticketErr, c.want)
				wantError(t, "the user's other session", errors.Join(otherStream.Err(), f.authError(otherToken)), nil)
				f.restart()
				if f.authError(token) == nil {
					t.Error("a restart brought the session back")
				}
			})
		})
	}
}

func TestLogoutRevokesTheSaltTokenButDoesNotHangWithTheMaster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		_, p := f.login("alice")
		wantError(t, "Logout", f.Sessions.Logout(t.Context(), p), nil)
		if _, revoked := f.master.revoked.Load(p.SaltToken()); !revoked {
			t.Error("the Salt token lives on")
		}
		f.master.hangs = true
		token, p := f.login("alice")
		wantError(t, "Logout", f.Sessions.Logout(t.Context(), p), nil)
		wantError(t, "the token", f.authError(token), auth.ErrTokenRevoked)
	})
}

func TestALogoutWinsOverAReadInFlight(t *testing.T) {
	f := newFixture(t, adminConfig)
	token, p := f.login("alice")
	f.restart()
	f.store.afterRead = func() { wantError(t, "Logout", f.Sessions.Logout(t.Context(), p), nil) }
	wantError(t, "the token", f.authError(token), auth.ErrTokenRevoked)
}

func TestAFailingStoreSaysNothingAboutTheToken(t *testing.T) {
	f := newFixture(t, adminConfig)
	token, p := f.login("alice")
	f.restart()
	broken := errors.New("disk full")
	f.store.err = broken
	wantError(t, "Authenticate", f.authError(token), broken)
	_, _, err := f.Logins.Login(t.Context(), auth.Login{Username: "bob", Password: password})
	wantError(t, "Login", err, broken)
	f.store.err = nil
	wantError(t, "Authenticate after the repair", f.authError(token), nil)
	f.store.err = broken
	wantError(t, "Logout", f.Sessions.Logout(t.Context(), p), broken)
	wantError(t, "the token after a failed Logout", f.authError(token), auth.ErrTokenRevoked)
}

func TestTicketsWorkOnceAndBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		_, alice := f.login("alice")
		_, bob := f.login("bob")
		issue := func(p *auth.Principal) string {
			ticket, expires, err := f.Tickets.Issue(p)
			if err != nil || time.Until(expires) != 30*time.Second {
				t.Fatalf("Ticket gave %v, %v", expires, err)
			}
			return ticket
		}
		redeem := func(ticket string) error { _, err := f.Tickets.Redeem(t.Context(), ticket); return err }

		first := issue(alice)
		wantError(t, "a ticket as a token", f.authError(first), auth.ErrTokenInvalid)
		if p, err := f.Tickets.Redeem(t.Context(), first); p != alice {
			t.Errorf("Redeem = %v, %v", p, err)
		}
		wantError(t, "a second use", redeem(first), auth.ErrTokenInvalid)

		time.Sleep(29 * time.Second)
		wantError(t, "a later ticket", redeem(issue(alice)), nil)
		wantError(t, "a second use at the last moment", redeem(first), auth.ErrTokenInvalid)

		old := issue(bob)
		time.Sleep(30 * time.Second)
		wantError(t, "an old ticket", redeem(old), auth.ErrTokenInvalid)

		spent := issue(bob)
		wantError(t, "a first use", redeem(spent), nil)
		f.restart()
		wantError(t, "a second use after a restart", redeem(spent), auth.ErrTokenInvalid)

		last := issue(alice)
		wantError(t, "Logout", f.Sessions.Logout(t.Context(), alice), nil)
		wantError(t, "a ticket of an ended session", redeem(last), auth.ErrTokenRevoked)
	})
}

func TestNoSecretIsPrinted(t *testing.T) {
	var out bytes.Buffer
	f := newFixture(t, adminConfig)
	f.options.Log = slog.New(slog.NewJSONHandler(&out, nil))
	f.restart()
	token, p := f.login("alice")
	f.options.Log.Info("test", "principal", p, "login", auth.Login{Username: "alice", Password: password})
	fmt.Fprintf(&out, "%v %+v %#v %s %+v", p, p, p, p, struct{ hidden *auth.Principal }{p})
	if err := json.NewEncoder(&out).Encode(p); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	leaks := strings.Contains(text, p.SaltToken()) || strings.Contains(text, token) || strings.Contains(text, password)
	if leaks || !strings.Contains(text, "pam:alice") {
		t.Errorf("printed %s", text)
	}
}
