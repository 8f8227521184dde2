package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"saltgate/internal/base/glob"
	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
	"saltgate/internal/salt"
)

// Mode says which reactor the master runs.
type Mode string

// The modes.
const (
	Traced   Mode = "traced"
	Stock    Mode = "stock"
	Fallback Mode = "fallback" // the traced engine has handed over to Salt's own
	None     Mode = "none"
)

// protocol is the version of the engine's files and traces that this gateway reads.
const protocol = 1

// Rule maps a glob of tags to files.
type Rule struct {
	Pattern string   `json:"pattern" wire:"Pattern"`
	Files   []string `json:"files" wire:"Files"`
}

// State is how the master's reactor stands.
type State struct {
	Mode   Mode   `json:"mode" wire:"Mode"`
	Reason string `json:"reason" wire:"Reason"`
	Rules  []Rule `json:"rules" wire:"Rules"`

	// PID is that of the engine's process, as the master's machine numbers it.
	PID int `json:"-" wire:"PID"`
	// Engine names the run of the traced engine, and Workers is how many calls the reactor makes at once.
	Engine  string `json:"-" wire:"Engine"`
	Workers int    `json:"-" wire:"Workers"`
}

// engineFile is the path of one of the files that the engine keeps for us.
func engineFile(cfg *salt.Config, name string) string {
	return filepath.Join(cfg.CacheDir, "saltgate", name)
}

// Inspect reads the reactor's state from the master's files. It asks the master nothing:
// the runner reactor.list would put the root key on the bus.
func Inspect(cfg *salt.Config) State {
	options, configured := engineOptions(cfg.Raw)
	workers, _ := cfg.Raw.Int("reactor_worker_threads")
	override, _ := options.Int("worker_threads")
	state := State{Mode: Stock, Workers: int(cmp.Or(override, workers, 10))}
	rules := cfg.Raw.Get("reactor")

	engine, alive, err := readEngine(cfg)
	version, _ := engine.Int("protocol")
	switch {
	case alive && version != protocol:
		state.Mode = Fallback
		state.Reason = "The traced engine is of another version of Saltgate, so its traces are not read. Write and sync it again."
	case alive && engine.Str("mode") == string(Traced):
		pid, _ := engine.Int("pid")
		state.Mode, state.Reason = Traced, fmt.Sprintf("The traced engine is running on Salt %s.", engine.Str("salt"))
		state.Engine, state.PID, rules = engine.Str("engine"), int(pid), engine.Get("rules")
	case alive:
		state.Mode = Fallback
		state.Reason = fmt.Sprintf("The traced engine has handed over to Salt's own reactor, because %s.", engine.Str("reason"))
	case !configured && !hasRules(rules):
		state.Mode, state.Reason = None, "The master's config has no reactor."
	case err != nil:
		state.Reason = fmt.Sprintf("Saltgate cannot tell whether the traced engine runs, so it infers: %v.", err)
	case engine != nil:
		state.Reason = "The traced engine has run here, but does not now: the master is down or starting, or the engine was removed."
	default:
		state.Reason = "The master has Salt's own reactor, which does not say what an event caused."
	}
	state.Rules, err = readRules(rules)
	if err != nil {
		state.Reason += fmt.Sprintf(" Its rules cannot be read: %v.", err)
	}
	return state
}

func hasRules(setting any) bool {
	list, _ := setting.([]any)
	path, _ := setting.(string)
	return len(list) > 0 || path != ""
}

// engineOptions finds the reactor under engines, which is a list or a map.
func engineOptions(raw value.Map) (options value.Map, found bool) {
	for _, entry := range append(slices.Clone(raw.List("engines")), raw.Map("engines")) {
		if named, _ := entry.(value.Map); named.Has("reactor") || entry == "reactor" {
			return named.Map("reactor"), true
		}
	}
	return nil, false
}

// readEngine returns what the engine last wrote, and whether it still holds its lock.
func readEngine(cfg *salt.Config) (engine value.Map, alive bool, err error) {
	// The lock is tested first, because an engine writes its file before it takes that.
	file, err := os.Open(engineFile(cfg, "reactor.lock"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return nil, false, fmt.Errorf("test the lock on %s: %w", file.Name(), err)
	}
	engine, err = readJSON(engineFile(cfg, "reactor.json"))
	return engine, err == nil && lock.Type != unix.F_UNLCK, err
}

func readJSON(path string) (value.Map, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := value.ParseJSON(text, 32)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	object, _ := parsed.(value.Map)
	return object, nil
}

// readRules reads the setting reactor: a list of rules, or the path of a file that holds one.
// It skips what Salt skips.
func readRules(setting any) ([]Rule, error) {
	rules := []Rule{}
	if path, _ := setting.(string); path != "" {
		content, err := yamlfile.ReadValue(path)
		if err != nil {
			return rules, err
		}
		setting = content
	}
	list, _ := setting.([]any)
	for _, item := range list {
		if entry, _ := item.(value.Map); len(entry) == 1 {
			files := entry.Strings(entry[0].Key)
			if file, single := entry[0].Value.(string); single {
				files = []string{file}
			}
			if len(files) > 0 {
				rules = append(rules, Rule{entry[0].Key, files})
			}
		}
	}
	return rules, nil
}

// match returns the files that Salt renders for a tag.
func (s *State) match(tag string) []RuleFile {
	files := []RuleFile{}
	if strings.Contains(tag, manageTag) {
		return files
	}
	for _, rule := range s.Rules {
		if glob.Match(rule.Pattern, tag) {
			for _, file := range rule.Files {
				files = append(files, RuleFile{Pattern: rule.Pattern, File: file})
			}
		}
	}
	return files
}
