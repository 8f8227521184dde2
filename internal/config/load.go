package config

import (
	"fmt"
	"path/filepath"

	"saltgate/internal/base/yamlfile"
)

// Load returns the defaults with a file's settings laid over them. Its error names every
// unknown key, wrong type and number out of range. Whether the settings fit together is
// for [Config.Validate] to say, as flags may yet change them.
func Load(path string) (Config, error) {
	file, err := yamlfile.Read(path)
	if err != nil {
		return Config{}, fmt.Errorf("read the config: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, fmt.Errorf("read the config: %w", err)
	}
	config, err := decode(file.Settings, dir)
	if err != nil {
		return Config{}, fmt.Errorf("in %s:\n%w", path, err)
	}
	return config, nil
}
