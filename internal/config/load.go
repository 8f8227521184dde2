package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"saltgate/internal/base/yamlfile"
)

// maxProblems is how many are named. A file with more is probably not Saltgate's config at all.
const maxProblems = 20

// Load lays a file's settings over the defaults, applies the overrides, such as flags, and
// validates the result. An empty path names no file. The error lists the problems, and gives
// the file and the line for those that come from the file.
func Load(path string, overrides ...func(*Config) error) (Config, error) {
	file, fromFile, err := read(path)
	if err != nil {
		return Config{}, err
	}
	config := fromFile
	for _, override := range overrides {
		if err := override(&config); err != nil {
			return Config{}, err
		}
	}
	found, inFile := config.check(), fromFile.check()
	return config, found.join(func(problem error) error {
		// A problem that the file alone does not have is an override's.
		if path != "" && slices.ContainsFunc(inFile, func(other error) bool { return other.Error() == problem.Error() }) {
			return locate(file, problem)
		}
		return problem
	})
}

func read(path string) (yamlfile.File, Config, error) {
	if path == "" {
		return yamlfile.File{}, Default(), nil
	}
	file, err := yamlfile.Read(path)
	if err != nil {
		return file, Config{}, fmt.Errorf("read the config: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return file, Config{}, fmt.Errorf("read the config: %w", err)
	}
	config, found := decode(file.Settings, dir)
	return file, config, found.join(func(problem error) error { return locate(file, problem) })
}

// join makes one error of the first problems, each as reword puts it.
func (p problems) join(reword func(error) error) error {
	var named []error
	for _, problem := range p[:min(len(p), maxProblems)] {
		named = append(named, reword(problem))
	}
	if len(p) > maxProblems {
		named = append(named, fmt.Errorf("these are the first %d problems; there are more", maxProblems))
	}
	return errors.Join(named...)
}

// locate puts the file and the line before a problem.
func locate(file yamlfile.File, problem error) error {
	setting, _, _ := strings.Cut(problem.Error(), ": ")
	return fmt.Errorf("%s: %w", file.Locate(setting), problem)
}
