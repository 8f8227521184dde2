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
	_, _, err := f.Logins.Login(f.t.Context(), auth.Login{Username: name, Password: given, Address: address})
	return err
}

func TestTheBackendMayBeLeftOutOnlyIfThereIsOne(t *testing.T) {
	f := newFixture(t, adminConfig)
	wantError(t, "one backend", f.try("alice", password, ""), nil)
	f.configure(`{"external_auth": {"pam": {}, "ldap": {}}}`)
	for _, eauth := range []string{"", "pma"} {
		_, _, err := f.Logins.Login(t.Context(), auth.Login{Username: "alice", Password: password, Eauth: eauth})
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

// flood has callers guess for a time, each under a new name, and returns how long the master spent on it.
func (f *fixture) flood(callers int, length time.Duration, address func(caller, try int) string) time.Duration {
	f.master.failure = time.Second
	before := f.master.logins.Load()
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			for try, end := 0, time.Now().Add(length); time.Now().Before(end); try++ {
				began := time.Now()
				err := f.try(fmt.Sprint("user", caller, "-", try), "guess", address(caller, try))
				if retryAfter(err) == 0 && !errors.Is(err, salt.ErrAuthentication) || time.Since(began) > time.Minute {
					f.t.Errorf("a guess got %v after %v", err, time.Since(began))
				}
				time.Sleep(time.Second)
			}
		})
	}
	wg.Wait()
	return time.Duration(f.master.logins.Load()-before) * f.master.failure
}

func TestAFloodOfGuessesGetsLittleOfTheMastersTime(t *testing.T) {
	for name, c := range map[string]struct {
		address func(caller, try int) string
		// from is where bob logs in during the flood. He is known at 192.0.2.1.
		from string
	}{
		"from one address": {func(int, int) string { return "198.51.100.1" }, "192.0.2.2"},
		"from everywhere":  {func(caller, try int) string { return fmt.Sprintf("2001:db8:%x:%x::1", caller, try) }, "192.0.2.1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, adminConfig)
			wantError(t, "before the flood", f.try("bob", password, "192.0.2.1"), nil)
			const length = 10 * time.Minute
			spent := make(chan time.Duration)
			go func() { spent <- f.flood(150, length, c.address) }()
			time.Sleep(length / 2)
			began := time.Now()
			if err := f.try("bob", password, c.from); err != nil || time.Since(began) > time.Second {
				t.Errorf("%s: a user got %v after %v", name, err, time.Since(began))
			}
			if got := <-spent; got < 10*time.Second || got > length/5 {
				t.Errorf("%s: the master spent %v of %v on guesses", name, got, length)
			}
		})
	}
}
