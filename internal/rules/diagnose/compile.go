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
	f := compileError(texts[0])
	if len(texts) > 1 {
		f.Roots = nil
		for _, text := range texts[:min(len(texts), mostRoots)] {
			one := compileError(text)
			f.Roots = append(f.Roots, Root{Message: one.Message, SLS: one.Evidence.Str("sls")})
		}
		f.Message += fmt.Sprintf(" Salt found %s.", countOf(len(texts)-1, "more error"))
	}
	return f.With("errors", whole)
}

// compileError reads one of the texts.
func compileError(text string) *Finding {
	f := NewFinding(RenderFailed, Confirmed, No, summarize(text))
	switch m := renderText.FindStringSubmatch(text); {
	case m != nil:
		rendering := readRenderError(m[1], strings.TrimPrefix(text, m[0]))
		f.Message = m[0] + rendering.String() + "."
		f.Roots = []Root{{SLS: m[2]}}
		f.With("saltenv", m[1], "sls", m[2])
		if rendering.line > 0 {
			f.With("line", rendering.line)
		}
		f.With("file", rendering.file)
		if rendering.isRendered {
			f.With("line_is_rendered", true)
		}
		f.WithHint(cmp.Or(yamlHint(rendering.problem), f.Hint))
	case strings.HasPrefix(text, "Rendering SLS "): // an error that Salt did not expect, as for an alias
		f.WithHint(cmp.Or(yamlHint(f.Message), f.Hint))
	case isCycle(text):
		f.Message = cmp.Or(cycleMessage(text), f.Message)
		f.WithHint("Remove one of the requisites between them. Count those that end in _in, and prereq, which runs its state first.")
	case strings.HasPrefix(text, "No matching s"), strings.HasPrefix(text, "Specified SLS "):
		f.WithHint("Check the name and the saltenv; cp.list_states lists what the minion can see.")
	case strings.Contains(text, "to re-enable, run state.enable"):
		f.WithHint("Find out who disabled it; state.list_disabled lists what is.")
	}
	return f
}

// yamlHint names the usual cause of the YAML errors for which Salt gives no line.
func yamlHint(problem string) string {
	has := func(words string) bool { return strings.Contains(problem, words) }
	switch {
	case has("expected alphabetic or numeric character"), has("that cannot start any token"), has("found undefined alias"):
		return "Most often a value begins with *, &, % or @ and has no quotes, as in */5. Quote it. Also look for a tab in an indent."
	case has("mapping values are not allowed"):
		return "Most often a value has a colon and a space in it and no quotes, or the line above lacks its colon."
	case has("could not find expected ':'"):
		return "Most often a key lacks its colon, or the space after it."
	case has("found unexpected end of stream"):
		return "Most often a quote is not closed."
	}
	return ""
}

func pillarFailure(reason, whole string) *Finding {
	return NewFinding(PillarFailed, Confirmed, No,
		"The minion's pillar did not render, so no state ran: "+sentence(cmp.Or(reason, whole)), "errors", whole)
}

// renderError is why an SLS did not render, and where if Salt says so.
type renderError struct {
	problem string
	file    string // empty for the SLS itself
	// nameless describes a file whose name a template works out.
	nameless string
	line     int
	// isRendered means that the line counts in Jinja's output, and so is the file's own only if Jinja moved nothing.
	isRendered bool
}

const (
	yamlLoadText = "Encountered error loading yaml: "
	jsonLoadText = "Jinja syntax error: Unable to load json from "
	sourceMarker = "    <======================"
)

var (
	// Salt ends a Jinja error with its line, or else with the path and line of an imported file, and then quotes the source.
	jinjaLine = regexp.MustCompile(`; line (\d+)$`)
	jinjaFile = regexp.MustCompile(`\n(\S[^\n]*)\((\d+)\):$`)
	// YAML names what it was reading and then what it found, each with a place.
	yamlPlace   = regexp.MustCompile(`([^\n]+)\n +in "[^"\n]*", line (\d+), column \d+`)
	pythonFrame = regexp.MustCompile(`File "([^"\n]+)", line (\d+)`)
	importTag   = regexp.MustCompile(`\bimport_(?:yaml|json)\s+(.+?)\s+as\s`)
	quotedPath  = regexp.MustCompile(`^['"]([^'".][^'"]*)['"]$`) // but not a relative one
)

// readRenderError takes no line from Salt's or Jinja's own code, which its tracebacks are full of.
func readRenderError(saltenv, text string) renderError {
	text, source, _ := strings.Cut(text, "\n---\n")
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
	} else {
		return readYAMLError(text)
	}
	e.line, _ = strconv.Atoi(line)
	if strings.Contains(first, yamlLoadText) || strings.Contains(first, jsonLoadText) {
		return e.inLoadedData(text, source)
	}
	return e
}

// inLoadedData moves an error in data that a template loads to that data. Salt gives the place of the
// tag that loads it, and marks that line in the source that it quotes.
func (e renderError) inLoadedData(text, source string) renderError {
	loader := e.place()
	e = renderError{problem: "Jinja loaded JSON that is not valid"}
	if strings.Contains(text, yamlLoadText) {
		e = readYAMLError(text)
		_, problem, found := strings.Cut(e.problem, yamlLoadText)
		if found {
			e.problem = problem
		}
	}
	marked, _, _ := strings.Cut(source, sourceMarker)
	tags := importTag.FindAllStringSubmatch(lastLine(marked), 2)
	if len(tags) != 1 || len(marked) == len(source) {
		return renderError{problem: e.problem + ", in the data that is loaded at " + cmp.Or(loader, "an unknown line")}
	}
	name := clip(tags[0][1], messageLimit)
	if m := quotedPath.FindStringSubmatch(name); m != nil {
		e.file = "salt://" + m[1]
	} else {
		e.nameless = fmt.Sprintf("the file %s (imported at %s)", name, loader)
	}
	return e
}

// readYAMLError takes the last problem, since those before it only say what was being read.
func readYAMLError(text string) renderError {
	places := yamlPlace.FindAllStringSubmatch(text, -1)
	if places == nil {
		first, _, _ := strings.Cut(text, "\n")
		return renderError{problem: first}
	}
	last := places[len(places)-1]
	line, _ := strconv.Atoi(last[2])
	return renderError{problem: last[1], line: line, isRendered: true}
}

// anySaltenv is for an error that does not name its own.
const anySaltenv = ""

// saltURL gives the address of a file in a minion's cache of the file server, or nothing for any other.
func saltURL(saltenv, path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if saltenv == anySaltenv {
		_, cached, _ := strings.Cut(path, "/files/")
		saltenv, _, _ = strings.Cut(cached, "/")
	}
	if _, name, found := strings.Cut(path, "/files/"+saltenv+"/"); found {
		return "salt://" + name
	}
	return ""
}

// place is empty if nothing is known but the SLS.
func (e renderError) place() string {
	file := cmp.Or(clip(e.file, messageLimit), e.nameless)
	switch {
	case e.line == 0 && file == "":
		return ""
	case e.line == 0:
		return "in " + file
	}
	place := fmt.Sprintf("line %d", e.line)
	if file != "" {
		place += " of " + file
	}
	if e.isRendered {
		place += ", counted after Jinja"
	}
	return place
}

func (e renderError) String() string {
	problem := clip(strings.TrimRight(e.problem, ". \r"), messageLimit)
	if place := e.place(); place != "" {
		return problem + "; " + place
	}
	return problem
}
