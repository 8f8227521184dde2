package auth_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
)

// loginOver logs in as a browser does that holds a token.
func (f *fixture) loginOver(earlier, name string) (string, *auth.Principal) {
	f.t.Helper()
	token, p := f.login(name)
	if err := f.Sessions.Replace(f.t.Context(), earlier, p); err != nil {
		f.t.Fatal(err)
	}
	return token, p
}

func (f *fixture) wantSender(of, want *auth.Principal) {
	f.t.Helper()
	got, err := f.Credentials.Resume(f.t.Context(), of.Credential())
	if err != nil || got.ID() != want.ID() || got.SaltToken() != want.SaltToken() {
		f.t.Errorf("the jobs of %v go with %v (%v), want the session of %v", of, got, err, want)
	}
}

func (f *fixture) resumeError(p *auth.Principal) error {
	_, err := f.Credentials.Resume(f.t.Context(), p.Credential())
	return err
}

func TestANewLoginTakesOverTheJobsOfTheBrowsersSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		firstToken, first := f.login("alice")
		stream, stop := f.Credentials.Watch(t.Context(), first)
		defer stop()
		time.Sleep(lifetime - time.Minute)
		secondToken, _ := f.loginOver(firstToken, "alice")
		wantError(t, "the first stream", context.Cause(stream), auth.ErrTokenRevoked)
		time.Sleep(lifetime - time.Minute)
		_, third := f.loginOver(secondToken, "alice")
		for range 2 {
			wantError(t, "the second token", f.authError(secondToken), auth.ErrTokenRevoked)
			f.wantSender(first, third)
			f.restart()
		}
		wantError(t, "the logout", f.Sessions.Logout(t.Context(), third), nil)
		wantError(t, "a job after the logout", f.resumeError(first), auth.ErrTokenRevoked)
	})
}

func TestAnotherUsersLoginEndsTheSessionButTakesNoJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		token, alice := f.login("alice")
		f.loginOver(token, "bob")
		for range 2 {
			f.wantSender(alice, alice)
			wantError(t, "her token", f.authError(token), auth.ErrTokenRevoked)
			f.restart()
		}
		time.Sleep(lifetime)
		wantError(t, "a job after her session's time", f.resumeError(alice), auth.ErrTokenExpired)
	})
}

func TestALoginDoesNotUndoALogout(t *testing.T) {
	f := newFixture(t, adminConfig)
	token, first := f.login("alice")
	f.store.err = errors.New("the disk is full") // so the record stays
	if f.Sessions.Logout(t.Context(), first) == nil {
		t.Fatal("the logout was stored")
	}
	f.store.err = nil
	f.loginOver(token, "alice")
	wantError(t, "a job of the first session", f.resumeError(first), auth.ErrTokenRevoked)
}

func TestOnlyAReceiptOfOursReplacesASession(t *testing.T) {
	f := newFixture(t, adminConfig)
	token, first := f.login("alice")
	_, second := f.login("alice")
	for _, text := range []string{"", "%", first.Credential(), token} {
		wantError(t, "a false receipt", f.Sessions.ReplaceByReceipt(t.Context(), text, second), nil)
		wantError(t, "the token after it", f.authError(token), nil)
	}
	receipt := f.Sessions.Receipt(first)
	wantError(t, "the receipt as a token", f.authError(receipt), auth.ErrTokenInvalid)
	wantError(t, "the receipt", f.Sessions.ReplaceByReceipt(t.Context(), receipt, second), nil)
	wantError(t, "the token after it", f.authError(token), auth.ErrTokenRevoked)
	f.wantSender(first, second)
}
