package diagnose

import "testing"

func TestAFingerprintLeavesOutOnlyWhatVaries(t *testing.T) {
	for _, c := range []struct {
		same       bool
		web1, web2 string
	}{
		{true, "web1.example.com has no key web1.pem", "web2.example.com has no key web2.pem"},
		{true, "locked by process 12 (pid=7), sshd[1234]: no", "locked by process 345 (pid=88), sshd[999]: no"},
		{true, "at 2026-03-01T10:00:00.5Z, after 10 s (1.5s)", "at 2026-03-02T11:30:09.25Z, after 900 s (20s)"},
		{true, "10.0.0.1:80 and [fe80::1]:80 at 0x7f00aa001000", "10.0.9.22:80 and [fe80::a:2]:80 at 0x7f00bb002000"},
		{true, "/tmp/tmpabcdefgh /tmp/__salt.tmp.x1.sh", "/tmp/tmpzz_9aaaa /tmp/__salt.tmp.qq.sh"},
		{true, "running job 20260301101500123456.", "running job 20260301101500654321."},
		{false, "exited with code 1.", "exited with code 2."},
		{false, "exited with code 1600000001.", "exited with code 1600000002."},
		{false, "HTTP 404", "HTTP 503"},
		{false, "error 0x80070005", "error 0x80070002"},
		{false, "10.0.0.1:80 refused", "10.0.0.1:443 refused"},
		{false, "web10 is down", "web20 is down"},
		{false, "undefined; line 3.", "undefined; line 4."},
		{false, "no package php7", "no package php8"},
	} {
		first := fingerprint(NonzeroExit, Root{}, c.web1, "web1.example.com")
		if same := first == fingerprint(NonzeroExit, Root{}, c.web2, "web2.example.com"); same != c.same || !IsFingerprint(first) {
			t.Errorf("%q and %q: the same is %v, with %s", c.web1, c.web2, same, first)
		}
	}
}

func TestAMinionsNameDoesNotHideAStateOrAnExitCode(t *testing.T) {
	on := func(minion, state, reason string) string {
		return fingerprint(StateFailed, Root{State: state}, `State "`+state+`" failed: `+reason, minion)
	}
	if on("db", "db", "no") != on("web", "db", "no") || on("db", "db", "no") == on("web", "web", "no") {
		t.Error("a state was taken for the minion")
	}
	if on("1", "a", "code 1") == on("2", "a", "code 2") {
		t.Error("an exit code was taken for the minion")
	}
}

// Clients keep fingerprints. If this one has to change, so has [fingerprintVersion].
func TestAFingerprintIsStable(t *testing.T) {
	got := fingerprint(StateFailed, Root{State: "disk", SLS: "base"}, `State "disk" failed: web1 is full, says pid 12.`, "web1")
	if want := "f1_b356dbd01cfcabc0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
