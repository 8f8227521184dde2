package reactor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltgate/internal/salt"
	"saltgate/jobs"
)

// slot is a call that a rule's text could make. An empty client or function stands for any.
type slot struct {
	rule             int
	client, function string
	repeats          bool // it may stand for several calls
	filled           bool
}

// open reports whether one more call could fill the slot.
func (s slot) open() bool { return !s.filled || s.repeats }

var (
	comment   = regexp.MustCompile(`(?m)^\s*#[^!].*$`)
	namedCall = regexp.MustCompile(`\b(local|cmd|runner|wheel)\.(\w+\.\w+)["']?\s*(?::|$|\n)`)
	// hiddenCall finds a call whose function only rendering would show.
	hiddenCall = regexp.MustCompile(`(?m)\b(?:local|cmd|runner|wheel)\.[\w.]*\{|^\s+(?:local|cmd|runner|wheel):|` +
		`\{%-?\s*(?:include|extends|import|from)\b|\A#!\s*py`)
	repeated = regexp.MustCompile(`\{%-?\s*(?:for|macro)\b|- names:`)
)

// readSlots reads a rule's source without rendering it. That is enough to keep a job of
// another function, such as one from the command line, from being linked to the rule.
func readSlots(source string) []slot {
	source = comment.ReplaceAllString(source, "")
	repeats := repeated.MatchString(source)
	var slots []slot
	for _, call := range namedCall.FindAllStringSubmatch(source, maxCalls) {
		client := call[1]
		if client == "cmd" { // its old name
			client = jobs.ClientLocal
		}
		slots = append(slots, slot{client: client, function: call[2], repeats: repeats})
	}
	if hiddenCall.MatchString(source) {
		slots = append(slots, slot{repeats: true})
	}
	return slots
}

// ruleSources returns the texts that a rule's reference means. ok is false if they cannot be read from here.
func ruleSources(cfg *salt.Config, reference string) (sources []string, ok bool) {
	relative, served := strings.CutPrefix(reference, "salt://")
	paths, _ := filepath.Glob(reference)
	ok = len(paths) > 0
	if served {
		relative, environment, found := strings.Cut(relative, "?saltenv=")
		if !found {
			environment = "base"
		}
		roots := cfg.Raw.Map("file_roots").Strings(environment)
		if !cfg.Raw.Has("file_roots") {
			roots = []string{"/srv/salt"}
		}
		// A file is known to be missing only if no other backend could serve it.
		ok = len(roots) > 0 && !slices.ContainsFunc(cfg.Raw.Strings("fileserver_backend"), func(name string) bool { return name != "roots" })
		paths = nil
		for _, root := range roots {
			path := filepath.Join(root, relative)
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				paths, ok = []string{path}, true
				break
			}
			if _, err := os.Stat(root); err != nil {
				ok = false
			}
		}
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, false
		}
		sources = append(sources, string(text))
	}
	return sources, ok
}

func (t *tracker) slotsOf(reference string, now time.Time) []slot {
	if now.Sub(t.slotsRead) > time.Second {
		t.slots, t.slotsRead = map[string][]slot{}, now
	}
	slots, known := t.slots[reference]
	if !known {
		sources, ok := t.master.RuleSources(reference)
		for _, source := range sources {
			slots = append(slots, readSlots(source)...)
		}
		if !ok {
			slots = []slot{{repeats: true}}
		}
		t.slots[reference] = slots
	}
	return slots
}
