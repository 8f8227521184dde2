package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
)

const pillarText = "Pillar failed to render"

var (
	busyText   = regexp.MustCompile(`^The function "([^"]+)" is running as PID (\d+) and was started at .* with jid (\S+)`)
	renderText = regexp.MustCompile(`^Rendering SLS '([^:']*):([^']+)' failed: `)
)

// compileFailure reads the list of texts that a state function returns when it
// ran no state. It returns nil for any other result.
func compileFailure(result any) *Finding {
	list, _ := result.([]any)
	texts := value.MapOf("texts", list).Strings("texts")
	if len(texts) == 0 || len(texts) != len(list) {
		return nil
	}
	whole := clip(strings.Join(texts, "\n"), evidenceLimit)
	if m := busyText.FindStringSubmatch(texts[0]); m != nil {
		pid, _ := strconv.Atoi(m[2])
		return NewFinding(StateBusy, Confirmed, No,
			fmt.Sprintf("The minion was already running %s as job %s, so it ran nothing.", m[1], m[3]),
			"blocking_jid", m[3], "blocking_function", m[1], "blocking_pid", pid)
	}
	if strings.HasPrefix(texts[0], pillarText) {
		return pillarFailure(strings.Join(texts[1:], " "), whole)
	}
	f := NewFinding(RenderFailed, Confirmed, No, summarize(texts[0]))
	switch m := renderText.FindStringSubmatch(texts[0]); {
	case m != nil:
		rendering := readRenderError(m[1], strings.TrimPrefix(texts[0], m[0]))
		f.Message = m[0] + rendering.String() + "."
		f.With("saltenv", m[1], "sls", m[2])
		if rendering.line > 0 {
			f.With("line", rendering.line, "file", rendering.file)
		}
	case strings.HasPrefix(texts[0], "No matching s"), strings.HasPrefix(texts[0], "Specified SLS "):
		f.WithHint("Check the name and the saltenv; cp.list_states lists what the minion can see.")
	case strings.Contains(texts[0], "to re-enable, run state.enable"):
		f.WithHint("Find out who disabled it; state.list_disabled lists what is.")
	}
	return f.With("errors", whole)
}

func pillarFailure(reason, whole string) *Finding {
	return NewFinding(PillarFailed, Confirmed, No,
		"The minion's pillar did not render, so no state ran: "+sentence(cmp.Or(reason, whole)), "errors", whole)
}

// renderError is why an SLS did not render, and where if Salt says so.
type renderError struct {
	problem string
	file    string // empty for the SLS itself
	line    int
}

var (
	// Salt ends a Jinja error with its line, or else with the path and line of an imported file, and then quotes the source.
	jinjaLine = regexp.MustCompile(`; line (\d+)$`)
	jinjaFile = regexp.MustCompile(`\n(\S[^\n]*)\((\d+)\):$`)
	// YAML names what it was reading and then what it found, each with a place.
	yamlPlace   = regexp.MustCompile(`([^\n]+)\n +in "[^"\n]*", line (\d+), column \d+`)
	pythonFrame = regexp.MustCompile(`File "([^"\n]+)", line (\d+)`)
)

// readRenderError takes no line from Salt's or Jinja's own code, which its tracebacks are full of.
func readRenderError(saltenv, text string) renderError {
	text, _, _ = strings.Cut(text, "\n---\n")
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	e, line := renderError{problem: first}, ""
	if m := jinjaLine.FindStringSubmatch(text); m != nil {
		e.problem, line = strings.TrimSuffix(first, m[0]), m[1]
		if name, missing := strings.CutPrefix(exceptionLine(text), "jinja2.exceptions.TemplateNotFound: "); missing {
			e.problem = "Jinja did not find the template " + name
		}
	} else if m := jinjaFile.FindStringSubmatch(text); m != nil {
		e.file, line = cmp.Or(saltURL(saltenv, m[1]), m[1]), m[2]
	} else if strings.HasPrefix(first, tracebackText) {
		e.problem = exceptionLine(text)
		for _, frame := range pythonFrame.FindAllStringSubmatch(text, -1) {
			if file := saltURL(saltenv, frame[1]); file != "" {
				e.file, line = file, frame[2]
			}
		}
	} else if places := yamlPlace.FindAllStringSubmatch(text, -1); places != nil {
		e.problem, line = places[len(places)-1][1], places[len(places)-1][2]
	}
	e.line, _ = strconv.Atoi(line)
	return e
}

// saltURL gives the address of a file in a minion's cache of the file server, or nothing for any other.
func saltURL(saltenv, path string) string {
	if _, name, found := strings.Cut(strings.ReplaceAll(path, `\`, "/"), "/files/"+saltenv+"/"); found {
		return "salt://" + name
	}
	return ""
}

func (e renderError) String() string {
	problem := clip(strings.TrimRight(e.problem, ". \r"), messageLimit)
	switch {
	case e.line == 0:
		return problem
	case e.file != "":
		return fmt.Sprintf("%s; line %d of %s", problem, e.line, e.file)
	}
	return fmt.Sprintf("%s; line %d", problem, e.line)
}
