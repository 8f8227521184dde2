package lab

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v4"
)

func (l *Lab) prepareMaster() error {
	var err error
	l.ports, err = reservePorts()
	if err != nil {
		return err
	}
	l.masterConfig, err = l.master.commonConfig(l.options.Transport, l.ports)
	if err != nil {
		return err
	}
	maps.Copy(l.masterConfig, map[string]any{
		"id":                      "lab_master",
		"interface":               loopback,
		"ret_port":                l.ports.request,
		"ipc_mode":                l.options.IPCMode,
		"tcp_master_pub_port":     l.ports.busRead,
		"tcp_master_pull_port":    l.ports.busWrite,
		"tcp_master_publish_pull": l.ports.publishPull,
		"tcp_master_workers":      l.ports.workers,
		"worker_threads":          3, // Salt warns of fewer.
		"file_roots":              map[string]any{"base": []string{l.FileRoot()}},
		"pillar_roots":            map[string]any{"base": []string{l.PillarRoot()}},
		"key_logfile":             filepath.Join(l.master.root, "key.log"),
		"netapi_enable_clients": []string{
			"local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async",
			"ssh",
		},
		// Files that a test writes are served at once.
		"fileserver_list_cache_time": 0,
	})
	l.masterConfig["external_auth"], err = l.writeUsers()
	if err != nil {
		return err
	}
	if l.options.Reactor {
		var reactor map[string]any
		if err := yaml.Unmarshal([]byte(l.files["reactor/master.conf"]), &reactor); err != nil {
			return fmt.Errorf("read the reactor's config: %w", err)
		}
		maps.Copy(l.masterConfig, reactor)
	}
	for name, content := range l.files {
		if strings.HasPrefix(name, "_engines/") {
			if err := writeUnder(filepath.Join(l.master.root, "cache", "extmods"), name[1:], content); err != nil {
				return err
			}
		}
	}
	if _, err := l.master.giveKeyPair("master", l.options.MasterKey); err != nil {
		return err
	}
	return l.SetMasterConfig(l.options.MasterConfig)
}

// writeUsers writes the password file, and returns the setting external_auth.
func (l *Lab) writeUsers() (map[string]any, error) {
	path := filepath.Join(l.ConfigDir(), "users")
	backend := map[string]any{"^filename": path, "^hashtype": "sha256"}
	var lines strings.Builder
	for _, user := range l.options.Users {
		fmt.Fprintf(&lines, "%s:%x\n", user.Name, sha256.Sum256([]byte(user.Password)))
		if user.ACL != nil {
			backend[user.Name] = user.ACL
		}
	}
	sections := map[string]any{"file": backend}
	maps.Copy(sections, l.options.ExternalAuth)
	return sections, writeFile(path, lines.String())
}

// SetMasterConfig changes settings of the master, key by key; a nil value removes the
// key. The master reads them at its next start.
func (l *Lab) SetMasterConfig(settings map[string]any) error {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	maps.Copy(l.masterConfig, settings)
	return l.master.writeConfig("master", l.masterConfig)
}

// MasterPID is the id of the master's main process, or 0 if that is not running.
func (l *Lab) MasterPID() int {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	return l.master.PID()
}

// StopMaster sends a signal to all of the master's processes, as systemd does, and returns
// when they are gone. Any that are left after 10 s are killed. SIGSTOP only pauses them,
// until [Lab.StartMaster].
func (l *Lab) StopMaster(ctx context.Context, signal syscall.Signal) error {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	return l.master.stop(ctx, signal)
}

// StartMaster starts the master again on the same ports, and returns once it and the
// running minions answer.
func (l *Lab) StartMaster(ctx context.Context) error {
	l.lifecycle.Lock()
	defer l.lifecycle.Unlock()
	if err := l.master.launch(); err != nil {
		return err
	}
	return l.awaitAnswers(ctx, l.runningMinions()...)
}
