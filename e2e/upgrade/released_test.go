package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

// withCompanion is the minion that has the released companion. The others are stock.
const withCompanion = "app1"

var allMinions = []string{withCompanion, "web1", "web2"}

const releasedSettings = harness.AllowSlowMinions + `
approvals:
  rules: [{functions: [test.fib]}]
  exempt: [fault/*]
events:
  grants: [{user: "file:admin", fire: [fault/]}]
`

// TestUpgradeFromTheRelease has the released binary leave work in every stage, and the present
// one go on with it. The master and the minions keep the released companion, reactor engine and
// eauth module throughout. `make test-upgrade` runs it.
func TestUpgradeFromTheRelease(t *testing.T) {
	harness.NeedSalt(t)
	released := harness.BuildOf(t, harness.Released)
	harness.Current(t) // so that the upgrade does not wait for the compiler
	keyDir := t.TempDir()
	keyFile := filepath.Join(keyDir, "saltgate.key")
	l := startReleasedLab(t, released, keyDir)

	t.Run("SQLite", func(t *testing.T) {
		config := releasedSettings + "key_file: " + keyFile
		g := harness.StartGatewayWith(t, l, harness.GatewayOptions{Build: released, Config: config})
		work := leaveWork(t, g)
		g.Stop(t)
		work.endUnseenJob(t)
		g.Upgrade(t)
		g.Start(t)
		work.continueAll(t)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		cluster := harness.StartCluster(t, harness.ClusterOptions{
			Build: released, Config: releasedSettings, KeyFile: keyFile,
			Masters: []harness.NamedMaster{{Name: "east", Master: l}},
		})
		g, connector := cluster.Gateways[0], cluster.Connectors["east"]
		work := leaveWork(t, g)
		g.Stop(t)
		work.endUnseenJob(t)
		g.Upgrade(t)
		g.Start(t)
		cluster.AwaitHealthy(t)

		// A connector is on another machine, so it is upgraded at another time.
		admin := g.Login(t, harness.Admin)
		harness.WantSuccess(t, admin.Run(`{"target":"web2","function":"test.ping"}`), "true")
		connector.Stop(t)
		g.AwaitReady(t, false)
		connector.Upgrade(t)
		connector.Start(t)
		cluster.AwaitHealthy(t)
		work.continueAll(t)
	})
	t.Run("stopping", func(t *testing.T) { testStoppingWithTheReleasedCompanion(t, l) })
}

// startReleasedLab starts a master with the released extensions, which trusts the key in keyDir.
func startReleasedLab(t *testing.T, released harness.Build, keyDir string) *lab.Lab {
	written := t.TempDir()
	released.Output(t, "companion", "write", "--reactor", written)
	engines := map[string]string{}
	harness.Must(t, filepath.WalkDir(filepath.Join(written, "_engines"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			engines[strings.TrimPrefix(path, written+"/")] = string(load(t, path))
		}
		return err
	}))
	l := harness.StartLab(t, lab.Options{
		Minions: allMinions, Users: []lab.User{reviewer}, Reactor: true, Files: engines,
		MasterConfig: released.EauthModule(t, keyDir),
		ExternalAuth: map[string]any{"saltgate_file": map[string]any{harness.Admin.Name: harness.Admin.ACL}},
	})
	released.Output(t, "companion", "write", l.FileRoot())
	return l
}
