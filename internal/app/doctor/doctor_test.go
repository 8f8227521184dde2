package doctor

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltgate/internal/app/storage"
	"saltgate/internal/config"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func want(t *testing.T, report Report, check Check, status Status, text string) {
	t.Helper()
	got := report.Find(check)
	if got.Status != status || !strings.Contains(got.Finding+" "+got.Hint, text) {
		t.Errorf("%s = %+v, want %s with %q", check, got, status, text)
	}
	if (got.Hint != "") != (status == Failed || status == Warning) {
		t.Errorf("%s is %s, with the hint %q", check, got.Status, got.Hint)
	}
}

func listenOnLoopback(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// stoppedMaster returns settings for a master that has a config and has never run.
func stoppedMaster(t *testing.T) config.Config {
	t.Helper()
	dir := t.TempDir()
	closed := listenOnLoopback(t)
	must(t, closed.Close())
	write(t, filepath.Join(dir, "master"), fmt.Sprintf("root_dir: %s\nuser: ops\nret_port: %d\n", dir, closed.Addr().(*net.TCPAddr).Port))
	cfg := config.Default()
	cfg.SaltConfig, cfg.Data, cfg.Listen = dir, filepath.Join(dir, "data"), "127.0.0.1:0"
	return cfg
}

func certificate(t *testing.T, validFor time.Duration) config.TLS {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(validFor)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	files := config.TLS{Cert: filepath.Join(t.TempDir(), "cert.pem"), Key: filepath.Join(t.TempDir(), "key.pem")}
	write(t, files.Cert, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	write(t, files.Key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return files
}

// serveOnce leaves the data folder as a gateway does, and returns the database's path.
func serveOnce(t *testing.T, cfg *config.Config) string {
	t.Helper()
	folder := storage.FolderOf(*cfg)
	opened, err := folder.Open(t.Context(), slog.New(slog.DiscardHandler))
	must(t, err)
	must(t, opened.Close())
	return folder.DatabasePath()
}

func TestFindings(t *testing.T) {
	type change = func(*config.Config)
	nothing := func(*config.Config) {}
	master := func(text string) change {
		return func(c *config.Config) { write(t, filepath.Join(c.SaltConfig, "master.d", "x.conf"), text) }
	}
	tests := []struct {
		name   string
		change change
		check  Check
		status Status
		text   string
	}{
		{"bad settings are named", func(c *config.Config) { c.Listen = "8080" }, Settings, Failed, "listen: got"},
		{"a master with no reactor is fine", nothing, Reactor, OK, "none, 0 rules"},
		{"the stock reactor is named", master("reactor: [{'a/*': [/a.sls]}]"), Reactor, Warning, "stock, 1 rules"},
		{"a missing data folder is fine", nothing, DataFolder, OK, "will be made"},
		{"a file is no data folder", func(c *config.Config) { write(t, c.Data, "") }, DataFolder, Failed, "--data"},
		{"a damaged key that no database needs may go", func(c *config.Config) { write(t, c.KeyPath(), "oops") }, OwnKey, Failed, "remove"},
		{"a database that was served is sound", func(c *config.Config) { serveOnce(t, c) }, Database, OK, "saltgate.db"},
		{"a key with no database is warned of", func(c *config.Config) {
			write(t, c.KeyPath(), strings.Repeat("a1", 32))
		}, Database, Warning, "empty history"},
		{"an emptied database fails", func(c *config.Config) { write(t, serveOnce(t, c), "") }, Database, Failed, "saltgate restore"},
		{"a database that is gone fails", func(c *config.Config) { must(t, os.Remove(serveOnce(t, c))) }, Database, Failed, "is missing"},
		{"a damaged database fails", func(c *config.Config) { must(t, os.Truncate(serveOnce(t, c), 50_000)) }, Database, Failed, "damaged"},
		{"a database's missing key fails", func(c *config.Config) {
			serveOnce(t, c)
			must(t, os.Remove(c.KeyPath()))
		}, OwnKey, Failed, "saltgate reset key"},
		{"another key fails", func(c *config.Config) {
			serveOnce(t, c)
			write(t, c.KeyPath(), strings.Repeat("a1", 32))
		}, OwnKey, Failed, "is not the key of the database"},
		{"a key that all may read is warned of", func(c *config.Config) {
			write(t, c.KeyPath(), strings.Repeat("a1", 32))
			must(t, os.Chmod(c.KeyPath(), 0o644))
		}, OwnKey, Warning, "chmod 600"},
		{"a good certificate passes", func(c *config.Config) { c.TLS = certificate(t, 1000*time.Hour) }, TLSFiles, OK, "valid until"},
		{"a certificate near its end is warned of", func(c *config.Config) { c.TLS = certificate(t, time.Hour) }, TLSFiles, Warning, "Renew"},
		{"an expired certificate fails", func(c *config.Config) { c.TLS = certificate(t, -time.Hour) }, TLSFiles, Failed, "expired"},
		{"another certificate's key fails", func(c *config.Config) {
			c.TLS = config.TLS{Cert: certificate(t, time.Hour).Cert, Key: certificate(t, time.Hour).Key}
		}, TLSFiles, Failed, "does not match"},
		{
			"a port in use may be Saltgate's own",
			func(c *config.Config) { c.Listen = listenOnLoopback(t).Addr().String() }, Listen, Warning, "in use",
		},
		{"a wrong folder names the flag", func(c *config.Config) { c.SaltConfig += "/nowhere" }, MasterConfig, Failed, "--salt-config"},
		{"broken YAML names its file", master("a: ["), MasterConfig, Failed, "x.conf"},
		{"no eauth fails", nothing, Eauth, Failed, "nobody can log in"},
		{"options are not rights", master("external_auth: {file: {^filename: /x}}"), Eauth, Warning, "no user any rights"},
		{"eauth auto is warned of", master("external_auth: {auto: {a: [.*]}}"), Eauth, Warning, "any password"},
		{"no client fails", nothing, Clients, Failed, "netapi_enable_clients: [local"},
		{"clients that are off are named", master("netapi_enable_clients: [local_async]"), Clients, Warning, "for runner and wheel"},
		{"no job cache says what is lost", master("job_cache: false"), JobCache, Warning, "outcome unknown"},
		{"a master that never ran has no key", nothing, MasterKey, Failed, ".ops_key"},
		{"a stopped master has no bus", nothing, BusRead, Failed, "Start the master"},
		{"a stopped master takes no requests", nothing, Requests, Failed, "Start the master"},
		{"a missing key is not tried", nothing, KeyAccepted, Skipped, string(MasterKey)},
		{"no accepted minion is warned of", func(c *config.Config) {
			must(t, os.MkdirAll(filepath.Join(c.SaltConfig, "etc/salt/pki/master/minions"), 0o700))
		}, MinionKeys, Warning, "salt-key -a"},
	}
	for _, test := range tests {
		cfg := stoppedMaster(t)
		test.change(&cfg)
		t.Run(test.name, func(t *testing.T) {
			want(t, Run(t.Context(), cfg), test.check, test.status, test.text)
		})
	}
}

func TestRunWritesNothing(t *testing.T) {
	cfg := stoppedMaster(t)
	Run(t.Context(), cfg)
	files, err := fs.Glob(os.DirFS(cfg.SaltConfig), "*")
	must(t, err)
	if diff := cmp.Diff([]string{"master"}, files); diff != "" {
		t.Error(diff)
	}
}

func TestRealMaster(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	l, err := lab.Start(ctx, lab.Options{Users: []lab.User{{Name: "ops", Password: "x", ACL: []any{".*"}}}})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	must(t, l.AddOfflineMinion("web1"))
	cfg := config.Default()
	cfg.SaltConfig, cfg.Data, cfg.Listen = l.ConfigDir(), t.TempDir(), "127.0.0.1:0"

	t.Run("a healthy master passes every check", func(t *testing.T) {
		report := Run(ctx, cfg)
		for _, result := range report {
			want(t, report, result.Check, OK, "")
		}
		want(t, report, MinionKeys, OK, "1 accepted, 0 pending")
	})
	t.Run("a cluster is checked from both ends", func(t *testing.T) { testRunningConnector(t, cfg) })
	t.Run("a stale key is refused", func(t *testing.T) {
		master, err := salt.LoadConfig(l.ConfigDir())
		must(t, err)
		must(t, os.Remove(master.KeyFile()))
		write(t, master.KeyFile(), "stale")
		want(t, Run(ctx, cfg), KeyAccepted, Failed, "is not the key of the master")
	})
	t.Run("a frozen master is told from a stopped one", func(t *testing.T) {
		must(t, l.StopMaster(ctx, syscall.SIGSTOP))
		frozen := Run(ctx, cfg)
		must(t, l.StopMaster(ctx, syscall.SIGKILL))
		stopped := Run(ctx, cfg)
		for _, check := range []Check{BusRead, BusFire, Requests} {
			want(t, frozen, check, Failed, "frozen")
			want(t, stopped, check, Failed, "Start the master")
		}
	})
}
