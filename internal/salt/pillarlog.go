package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
)

const (
	maxPillarErrors     = 20
	maxPillarErrorBytes = 16 << 10
)

var loggedPillarError = regexp.MustCompile(`^Rendering SLS '([^'\n]+)' failed, render error:\n`)

// PillarQuery asks why pillar files did not render in a span of time.
type PillarQuery struct {
	// SLS is empty to ask for any.
	SLS   []string  `wire:"SLS"`
	Since time.Time `wire:"Since"`
	Until time.Time `wire:"Until"`
}

// PillarError is what the master logged of a pillar file. Its log does not say for which minion.
type PillarError struct {
	SLS string `wire:"SLS"`
	// File is the SLS's path, if only one file can be meant.
	File string `wire:"File"`
	// Text quotes the source, and so may hold secrets.
	Text string `wire:"Text"`
}

// PillarErrors searches the master's log, and returns the different errors that it finds, newest first.
func (d *minionData) PillarErrors(_ context.Context, q PillarQuery) ([]PillarError, error) {
	cfg := d.config.get()
	path := cmp.Or(cfg.Raw.Str("log_file"), "/var/log/salt/master")
	if strings.Contains(path, "://") {
		return nil, errors.New("the master logs to syslog, and not to a file")
	}
	path = cfg.underRoot(path)
	records, err := readLog(path, q.Until)
	if len(records) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		records, _ = readLog(path+".1", q.Until) // there is none unless logrotate has left one
	}
	if len(records) == 0 && err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	var found []PillarError
	for _, record := range slices.Backward(records) {
		m := loggedPillarError.FindSubmatch(record.text)
		if m == nil || record.at.Before(q.Since) || len(q.SLS) > 0 && !slices.Contains(q.SLS, string(m[1])) {
			continue
		}
		text := record.text[len(m[0]):]
		e := PillarError{SLS: string(m[1]), Text: strings.ToValidUTF8(string(text[:min(len(text), maxPillarErrorBytes)]), "?")}
		if len(found) < maxPillarErrors && !slices.Contains(found, e) {
			found = append(found, e)
		}
	}
	for i := range found {
		found[i].File = cfg.pillarFile(found[i].SLS)
	}
	return found, nil
}

// pillarFile returns the file of an SLS, or "" unless there is just one that it can be.
func (c *Config) pillarFile(sls string) string {
	name := strings.ReplaceAll(sls, ".", "/")
	fromGit := slices.ContainsFunc(c.Raw.List("ext_pillar"), func(source any) bool {
		settings, _ := source.(value.Map)
		return settings.Has("git")
	})
	if fromGit || !filepath.IsLocal(name) {
		return ""
	}
	roots := c.Raw.Map("pillar_roots")
	if roots == nil {
		roots = value.MapOf("base", []any{"/srv/pillar", "/srv/spm/pillar"})
	}
	var files []string
	for _, saltenv := range roots {
		for _, root := range roots.Strings(saltenv.Key) {
			if strings.ContainsAny(root, "*?[") || strings.Contains(root, "__env__") {
				return ""
			}
			for _, file := range []string{filepath.Join(root, name+".sls"), filepath.Join(root, name, "init.sls")} {
				if _, err := os.Stat(file); err == nil && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	if len(files) != 1 {
		return ""
	}
	return files[0]
}
