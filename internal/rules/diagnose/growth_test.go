package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/growth"
	"saltgate/internal/base/value"
)

func TestMemoryFollowsTheSizeOfAReturn(t *testing.T) {
	failedStates := func(size int) any {
		var states value.Map
		for n := range size {
			states = append(states, value.Entry{Key: fmt.Sprintf("cmd_|-%d_|-a_|-run", n), Value: value.MapOf("result", false, "comment", "no")})
		}
		return states
	}
	for name, build := range map[string]func(size int) any{
		"a long key over many lists": func(size int) any {
			return value.MapOf(strings.Repeat("k", 10*size), slices.Repeat([]any{[]any{}}, size))
		},
		"failed states": failedStates,
		"a traceback":   func(size int) any { return exceptionText + strings.Repeat("\n  File \"a\", line 1", size) },
		"a render error": func(size int) any {
			return []any{"Rendering SLS 'base:a' failed: " + strings.Repeat("x\n  in \"a\", line 1, column 1\n", size)}
		},
	} {
		growth.Linear(t, name, 200, func(size int) int {
			facts := &Facts{Return: &Return{Value: build(size), Retcode: 1}}
			return growth.Allocated(t, func() { judgeReturn(&Job{Client: "local", Function: "state.apply"}, facts) })
		})
	}
	growth.Linear(t, "one function named many times", 200, func(size int) int {
		job := &Job{Client: "local", Function: strings.Repeat("state.apply,", size) + "state.apply"}
		ret := &Return{Value: value.MapOf("state.apply", failedStates(size)), Retcode: 2, Retcodes: value.MapOf("state.apply", int64(2))}
		return growth.Allocated(t, func() {
			if judgeReturn(job, &Facts{Return: ret}).Status != Failed {
				t.Error("the failure was missed")
			}
		})
	})
}
