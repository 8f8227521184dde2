// Package harness runs the real saltgate binary in front of a real Salt lab, and gives
// tests a client that checks every reply against the API's description.
package harness

import (
	"flag"
	"os"
	"testing"
	"time"

	"saltgate/internal/lab"
)

// Timeout bounds each wait for something that must happen.
const Timeout = 2 * time.Minute

// The users of every lab that [StartLab] makes.
var (
	Admin = lab.User{
		Name: "admin", Password: "admin-Pw-83f1c2d9",
		ACL: []any{".*", "@runner", "@wheel", "@jobs"},
	}
	Limited = lab.User{
		Name: "tester", Password: "tester-Pw-5be07a41",
		ACL: []any{map[string]any{"web*": []string{"test.*"}}},
	}
)

// Main runs a package's tests and removes the binaries after them. Call it from TestMain.
func Main(m *testing.M) {
	// These tests mostly wait for Salt, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "16")
	code := m.Run()
	RemoveBinaries()
	os.Exit(code)
}

// NeedSalt skips the test under -short.
func NeedSalt(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real Salt")
	}
}

// StartLab starts a lab that ends with the test. It adds [Admin] and [Limited] to the users.
func StartLab(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	NeedSalt(t)
	options.Users = append(options.Users, Admin, Limited)
	l, err := lab.Start(t.Context(), options)
	Must(t, err)
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check is true. It is for what no event announces.
func Eventually(t testing.TB, what string, check func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for !check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
