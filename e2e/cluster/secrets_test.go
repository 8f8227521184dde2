package cluster_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab/services"
)

func testSecrets(t *testing.T, w *world) {
	const argument, label = "hush-90be17", "label-3fa6c2"
	c := w.Follower(t).Login(t, harness.Admin)
	job := c.Run(`{"target":%q,"function":"test.echo","args":[%q],"sensitive":true,
		"labels":{"plain":%q},"connect_timeout":60%s}`, eastMinion, argument, label, onEast)
	harness.WantSuccess(t, job, `"`+argument+`"`)
	secrets := []string{
		argument, harness.Admin.Password, regional.Password, c.Token, w.session.Token,
		strings.TrimSpace(w.ConnectorKey(t, "east")),
	}
	saltTokens, _ := filepath.Glob(filepath.Join(filepath.Dir(w.east.ConfigDir()), "cache", "tokens", "*"))
	for _, file := range saltTokens {
		secrets = append(secrets, strings.TrimSuffix(filepath.Base(file), ".p"))
	}
	if len(saltTokens) == 0 {
		t.Error("the master has no tokens to look for")
	}

	// What is no secret shows that the search can find something. The database's log of writes has it by now.
	for dir, plain := range map[string]string{w.Postgres.Data(): label, w.NATS.Data(): "saltgate.master.east.bus"} {
		if found := search(t, dir, append(secrets, plain)); len(found) != 1 || found[plain] == "" {
			t.Errorf("want only %q in the server's files, and found %v", plain, found)
		}
	}
	logs := w.Connectors["east"].Log() + w.Gateways[0].Log() + w.Gateways[1].Log()
	for _, secret := range append(secrets, services.PostgresPassword, "nats-Pw") {
		if strings.Contains(logs, secret) {
			t.Errorf("%s is in a log", secret)
		}
	}
}

// search returns, for each text that is in a file under dir, one such file.
func search(t *testing.T, dir string, texts []string) map[string]string {
	found := map[string]string{}
	harness.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // folders have none, and the server removes files as it goes
		for _, text := range texts {
			if bytes.Contains(content, []byte(text)) {
				found[text] = path
			}
		}
		return nil
	}))
	return found
}
