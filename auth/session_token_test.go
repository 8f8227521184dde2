package auth_test

import (
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
)

func TestATokenThatHasPassedBeforeStillEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		expiring, p := f.login("alice")
		revoked, other := f.login("alice")
		for range 2 {
			wantError(t, "a live token", f.authError(expiring), nil)
			wantError(t, "a live token", f.authError(revoked), nil)
		}
		wantError(t, "the token with more after it", f.authError(expiring+"A"), auth.ErrTokenInvalid)
		wantError(t, "Logout", f.Sessions.Logout(t.Context(), other), nil)
		wantError(t, "the token after its logout", f.authError(revoked), auth.ErrTokenRevoked)

		time.Sleep(time.Until(p.ExpiresAt()) - time.Nanosecond)
		wantError(t, "the token at its last moment", f.authError(expiring), nil)
		time.Sleep(time.Nanosecond)
		wantError(t, "the token at its end", f.authError(expiring), auth.ErrTokenExpired)
	})
}
