// Package targettest serves tests that match targets or ACLs on a fake clock.
package targettest

import (
	"time"

	"github.com/dlclark/regexp2/v2"
)

// StartClock starts regexp2's one clock goroutine for the whole run. Call it from TestMain, or the
// first match would start it inside a synctest bubble, which it would outlive.
func StartClock() {
	pattern := regexp2.MustCompile("a")
	pattern.MatchTimeout = time.Hour
	_, _ = pattern.MatchString("a") // it has an hour
}
