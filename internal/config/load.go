package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"saltgate/internal/base/yamlfile"
)

// Load lays a file's settings over the defaults, applies the overrides, such as flags, and
// validates the result. An empty path names no file. The error lists every problem, and gives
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
	for i, problem := range found {
		// A problem that the file alone does not have is an override's.
		if path != "" && slices.ContainsFunc(inFile, func(other error) bool { return other.Error() == problem.Error() }) {
			found[i] = locate(file, problem)
		}
	}
	return config, errors.Join(found...)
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
	for i, problem := range found {
		found[i] = locate(file, problem)
	}
	return file, config, errors.Join(found...)
}

// locate puts the file and the line before a problem.
func locate(file yamlfile.File, problem error) error {
	setting, _, _ := strings.Cut(problem.Error(), ": ")
	return fmt.Errorf("%s: %w", file.Locate(setting), problem)
}
