package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const malformedHint = "Look in the SLS files for a malformed list, such as an entry of names that ends in a colon, " +
	"or a requisite that is indented under names. state.show_sls shows what an SLS renders to."

var (
	stateFrame = regexp.MustCompile(`File "[^"\n]*[/\\]salt[/\\]state\.py", line \d+, in (\w+)`)
	// shapeError is what data of the wrong shape raises. The compiler also fetches files, and a lost master is no fault of an SLS.
	shapeError = regexp.MustCompile(`^(Type|Value|Attribute|Key|Index)Error\b`)

	compilerSteps = []string{
		"render_highstate", "render_state", "reconcile_extend", "verify_high", "requisite_in", "apply_exclude",
		"compile_high_data", "order_chunks",
	}
	// callingSteps run states, and may come back to the compiler after some have run.
	callingSteps = []string{"call", "call_chunk", "call_chunks", "call_listen", "call_beacons"}
)

// compilerCrash reads a traceback that shows Salt's state compiler raising before it called any state.
// It returns nil for any other.
func compilerCrash(job *Job, traceback string) *Finding {
	exception := exceptionLine(traceback)
	if !strings.HasPrefix(job.Function, "state.") || !shapeError.MatchString(exception) {
		return nil
	}
	step := ""
	for _, frame := range stateFrame.FindAllStringSubmatch(traceback, -1) {
		if slices.Contains(callingSteps, frame[1]) {
			return nil
		}
		if slices.Contains(compilerSteps, frame[1]) {
			step = frame[1]
		}
	}
	if step == "" {
		return nil
	}
	message := fmt.Sprintf("Salt could not compile the states, so none ran. Its %s raised %s", step, sentence(exception))
	return NewFinding(RenderFailed, Confirmed, No, message, "error", clip(exception, evidenceLimit), "traceback", tail(traceback)).
		WithHint(malformedHint)
}

// typeErrorHint is for a TypeError that is not about a signature. Salt gives no traceback for one.
func typeErrorHint(job *Job) string {
	if IsStateFunction(job.Function) || strings.HasPrefix(job.Function, "state.show_") {
		return malformedHint + " Salt blames the arguments for every TypeError, so check those last."
	}
	return "Salt blames the arguments for every TypeError. Check their types first, then the function itself."
}

// WithoutDocs cuts off the function's documentation, which Salt appends to a TypeError.
func WithoutDocs(result any) (problem string, wasCut bool) {
	text, _ := result.(string)
	problem, _, wasCut = strings.Cut(strings.TrimSpace(text), "\n")
	return problem, wasCut && strings.HasPrefix(problem, usageText)
}
