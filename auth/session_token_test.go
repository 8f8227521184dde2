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
			wantError(t, "a live token", f.verdict(expiring), nil)
			wantError(t, "a live token", f.verdict(revoked), nil)
		}
		wantError(t, "the token with more after it", f.verdict(expiring+"A"), auth.ErrTokenInvalid)
		wantError(t, "Logout", f.Logout(t.Context(), other), nil)
		wantError(t, "the token after its logout", f.verdict(revoked), auth.ErrTokenRevoked)

		time.Sleep(time.Until(p.ExpiresAt()) - time.Nanosecond)
		wantError(t, "the token at its last moment", f.verdict(expiring), nil)
		time.Sleep(time.Nanosecond)
		wantError(t, "the token at its end", f.verdict(expiring), auth.ErrTokenExpired)
	})
}
