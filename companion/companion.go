// Package companion embeds the optional Salt extensions, and writes them into a file root.
package companion

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

//go:embed all:minion all:master all:eauth
var files embed.FS

// Part is one of the extensions.
type Part string

// The parts.
const (
	// Minion is the executor and the module that make a diagnosis certain.
	Minion Part = "minion"
	// Master is the traced reactor engine.
	Master Part = "master"
	// Eauth is the master's eauth module, for API keys and single sign-on.
	Eauth Part = "eauth"
)

// ErrForeignFile means that a file of the same name is in the way, and is not ours.
var ErrForeignFile = errors.New("is not Saltgate's, and was left as it is")

// Files returns a part's files by their path in a file root.
func Files(part Part) map[string]string {
	found := map[string]string{}
	root, _ := fs.Sub(files, string(part)) // embedded files cannot fail
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error {
		if path.Ext(name) == ".py" {
			text, _ := fs.ReadFile(root, name)
			found[name] = string(text)
		}
		return nil
	})
	return found
}

// Write puts the parts into a file root, and returns the paths that it changed. It
// writes nothing if that would replace someone else's module.
func Write(dir string, parts ...Part) (changed []string, err error) {
	wanted := map[string]string{}
	for _, part := range parts {
		for name, text := range Files(part) {
			target := filepath.Join(dir, name)
			old, err := os.ReadFile(target)
			switch {
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				return nil, err
			case err == nil && string(old) == text:
				continue
			case err == nil && !bytes.Contains(bytes.ToLower(append(old, name...)), []byte("saltgate")):
				return nil, fmt.Errorf("%s %w: move it away first", target, ErrForeignFile)
			}
			wanted[target] = text
			changed = append(changed, target)
		}
	}
	slices.Sort(changed)
	for _, target := range changed {
		if err := replace(target, wanted[target]); err != nil {
			return nil, fmt.Errorf("write %s: %w", target, err)
		}
	}
	return changed, nil
}

// replace writes a file in one step, so that a minion never syncs half of it.
func replace(target, text string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	draft := target + ".part"
	if err := os.WriteFile(draft, []byte(text), 0o644); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, target)
}
