// Package chat tests chat-ops and webhooks against one real master, with local stand-ins for
// the services at the other end.
package chat

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// operator may run anything on minions, and is in the lab beside the harness's two users.
var operator = lab.User{Name: "operator", Password: "operator-Pw-7d20c6", ACL: []any{".*"}}

// hookRule is the stock reactor's answer to the tags saltgate/user/hook/*.
const hookRule = `
hook:
  local.test.arg:
    - tgt: web1
    - arg: [{{ data['delivery'] | json }}]
`

// suites run side by side, each with gateways of its own. A file adds one from its init.
var suites = map[string]func(*testing.T, *site){}

// site is the lab, with the minions web1 and db1.
type site struct {
	*lab.Lab
	// keyFile is the key_file of a gateway whose word the master takes under saltgate_file.
	keyFile string
}

func TestMain(m *testing.M) { harness.Main(m) }

func TestSite(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	dir := t.TempDir()
	s := &site{keyFile: filepath.Join(dir, "saltgate.key")}
	s.Lab = harness.StartLab(t, lab.Options{Minions: []string{"web1", "db1"}, MasterConfig: masterConfig(t, dir)})
	harness.Together(t, "with", s, suites)
}

func masterConfig(t *testing.T, dir string) map[string]any {
	saltgate(t, "companion", "write", "--eauth", dir)
	_, publicKey, _ := strings.Cut(strings.TrimSpace(saltgate(t, "companion", "key", "--data", dir)), ": ")
	var passwords strings.Builder
	own := map[string]any{"^filename": filepath.Join(dir, "users"), "^hashtype": "sha256"}
	delegated := map[string]any{}
	for _, user := range []lab.User{harness.Admin, harness.Limited, operator} {
		fmt.Fprintf(&passwords, "%s:%x\n", user.Name, sha256.Sum256([]byte(user.Password)))
		own[user.Name], delegated[user.Name] = user.ACL, user.ACL
	}
	harness.Must(t, os.WriteFile(filepath.Join(dir, "users"), []byte(passwords.String()), 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "hook.sls"), []byte(hookRule), 0o600))
	return map[string]any{
		"auth_dirs": []string{filepath.Join(dir, "_auth")}, "saltgate_public_key": publicKey, "log_level_logfile": "info",
		"external_auth": map[string]any{"file": own, "saltgate_file": delegated},
		"reactor":       []any{map[string]any{"saltgate/user/hook/*": []string{filepath.Join(dir, "hook.sls")}}},
	}
}

// saltgate runs one of the binary's commands.
func saltgate(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), harness.Binary(t), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("saltgate %v: %v\n%s", args, err, out)
	}
	return string(out)
}
