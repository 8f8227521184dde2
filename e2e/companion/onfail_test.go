package companion

import (
	"fmt"
	"testing"

	"saltgate/e2e/harness"
)

// Only the companion can tell that a failure was handled.
func testHandledFailure(t *testing.T, s *stack) {
	job := s.admin.For(t).Run(`{"target":["web2","stock1"],"function":"state.apply","args":["fallback"]}`)
	var roots []string
	for _, root := range job.RootCauses {
		roots = append(roots, fmt.Sprint(root.State, root.Minions))
	}
	if fmt.Sprint(roots) != "[other[stock1 web2] try[stock1]]" {
		t.Errorf("got %s", harness.Show(job))
	}
}
