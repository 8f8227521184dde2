package auth_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltgate/auth"
	"saltgate/internal/salt"
)

func retryAfter(err error) time.Duration {
	if limit, ok := errors.AsType[*auth.RateLimitError](err); ok {
		return limit.RetryAfter
	}
	return 0
}

func (f *fixture) try(name, given, address string) error {
	_, _, err := f.Login(f.t.Context(), auth.Login{Username: name, Password: given, Address: address})
	return err
}

func TestTheBackendMayBeLeftOutOnlyIfThereIsOne(t *testing.T) {
	f := newFixture(t, adminConfig)
	wantError(t, "one backend", f.try("alice", password, ""), nil)
	f.configure(`{"external_auth": {"pam": {}, "ldap": {}}}`)
	for _, eauth := range []string{"", "pma"} {
		_, _, err := f.Login(t.Context(), auth.Login{Username: "alice", Password: password, Eauth: eauth})
		if _, ok := errors.AsType[*auth.BackendError](err); !ok || !strings.Contains(err.Error(), "pam, ldap") {
			t.Errorf("eauth %q gave %v", eauth, err)
		}
	}
}

func TestAUserWithoutRightsGetsNoSessionAndLeavesNoSaltToken(t *testing.T) {
	f := newFixture(t, adminConfig)
	names := []string{"carol", "a*", "alic.", "x|alice"}
	for _, name := range names {
		wantError(t, name, f.try(name, password, ""), auth.ErrNoRights)
	}
	revoked := 0
	for range f.master.revoked.Range {
		revoked++
	}
	if revoked != len(names) || len(f.store.records) != 0 {
		t.Errorf("%d tokens were revoked and %d sessions stored", revoked, len(f.store.records))
	}
}

func TestLoginsAreLimitedByAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		f.options.LoginsPerMinute = 2
		f.restart()
		for _, same := range [][]string{{"192.0.2.1:1", "192.0.2.1", "[::ffff:192.0.2.1]:2"}, {"2001:db8::1", "[2001:db8::2]:1", "2001:db8::3"}} {
			wantError(t, "the first two", errors.Join(f.try("alice", password, same[0]), f.try("bob", password, same[1])), nil)
			wait := retryAfter(f.try("alice", password, same[2]))
			if wait != 30*time.Second {
				t.Fatalf("the third from %s is to wait %v", same[2], wait)
			}
			wantError(t, "another address", f.try("alice", password, "192.0.2.9"), nil)
			time.Sleep(wait)
			wantError(t, "after the wait", f.try("alice", password, same[2]), nil)
		}
	})
}

func TestGuessesAtANameAreLimitedWithoutLockingItsOwnerOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, adminConfig)
		wantError(t, "the owner", f.try("alice", password, "192.0.2.1"), nil)
		var wg sync.WaitGroup
		for i := range 100 {
			wg.Go(func() {
				err := f.try([]string{"alice", "ALICE"}[i%2], "guess", fmt.Sprintf("198.51.100.%d", i))
				if retryAfter(err) == 0 {
					wantError(t, "a guess", err, salt.ErrAuthentication)
				}
			})
		}
		wg.Wait()
		if guesses := f.master.logins.Load() - 1; guesses < 10 || guesses > 11 {
			t.Errorf("%d guesses reached the master", guesses)
		}
		wantError(t, "the owner at a known address", f.try("alice", password, "192.0.2.1"), nil)
		wantError(t, "another user", f.try("bob", password, "192.0.2.2"), nil)
		wait := retryAfter(f.try("alice", password, "192.0.2.2"))
		if wait == 0 || wait > 12*time.Second {
			t.Fatalf("the owner at a new address is to wait %v", wait)
		}
		time.Sleep(wait)
		wantError(t, "after the wait", f.try("alice", password, "192.0.2.2"), nil)
	})
}
