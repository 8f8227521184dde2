package doctor

import (
	"context"
	"encoding/hex"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"saltgate/internal/base/seal"
	"saltgate/internal/cluster/connector"
	"saltgate/internal/cluster/wire"
	"saltgate/internal/config"
	"saltgate/internal/lab/services"
	"saltgate/internal/masterhost"
	"saltgate/internal/salt"
	"saltgate/internal/store"
)

func TestAClusterThatIsBeingSetUp(t *testing.T) {
	t.Parallel()
	own := []string{connector.Subjects("east")}
	server := services.StartNATS(t, services.NATSOptions{Users: []services.NATSUser{
		{Name: "gateway", Password: "nats-Pw"}, {Name: "east", Password: "nats-Pw", Publish: own, Subscribe: own},
		{Name: "cannot-subscribe", Password: "nats-Pw", Publish: own, Subscribe: []string{}},
		{Name: "cannot-publish", Password: "nats-Pw", Publish: []string{}, Subscribe: own},
	}})
	dir, database := t.TempDir(), services.PostgresDatabase(t)
	path := func(name string) string { return filepath.Join(dir, name) }
	key, err := seal.Open(path("cluster.key"))
	must(t, err)
	write(t, path("east.key"), hex.EncodeToString(key.Derive(connector.KeyPurpose("east"))))
	write(t, path("password"), "nats-Pw")
	write(t, path("wrong"), "wrong")
	closed := listenOnLoopback(t)
	must(t, closed.Close())

	type finding struct {
		check  Check
		status Status
		text   string
	}
	try := func(name string, change func(*config.Config), findings ...finding) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := config.Default()
			cfg.SaltConfig, cfg.Listen, cfg.KeyFile = path("no master"), "127.0.0.1:0", path("cluster.key")
			cfg.Cluster.Postgres, cfg.Cluster.Masters = database, []string{"east"}
			cfg.Cluster.NATS = config.NATS{URLs: []string{server.URL}, CA: server.CAFile, User: "gateway", PasswordFile: path("password")}
			change(&cfg)
			report := Run(t.Context(), cfg)
			for _, f := range findings {
				want(t, report, f.check, f.status, f.text)
			}
			var printed strings.Builder
			report.Print(&printed)
			if strings.Contains(printed.String(), "-Pw") {
				t.Errorf("a password is in:\n%s", &printed)
			}
		})
	}
	asConnector := func(user string) func(*config.Config) {
		return func(c *config.Config) {
			c.Cluster.Postgres, c.Cluster.Masters, c.Cluster.Connector, c.Cluster.NATS.User, c.KeyFile = "", nil, "east", user, path("east.key")
		}
	}
	try("no connector yet", func(*config.Config) {}, finding{OwnKey, OK, ""}, finding{Postgres, OK, "is empty"}, finding{NATS, OK, ""},
		finding{JetStream, OK, ""}, finding{Connector.At("east"), Failed, "start saltgate-connector"}, finding{MasterConfig, Skipped, ""})
	try("no key", func(c *config.Config) { c.KeyFile = path("none") }, finding{OwnKey, Failed, "cluster init"},
		finding{Connector.At("east"), Skipped, string(OwnKey)})
	try("wrong passwords", func(c *config.Config) {
		c.Cluster.NATS.PasswordFile, c.Cluster.Postgres = path("wrong"), strings.Replace(database, services.PostgresPassword, "wrong-Pw", 1)
	}, finding{Postgres, Failed, "Check the password"}, finding{NATS, Failed, "the server's users"}, finding{JetStream, Skipped, "NATS"})
	try("servers that are down", func(c *config.Config) {
		c.Cluster.NATS.URLs, c.Cluster.Postgres = []string{"tls://" + closed.Addr().String()}, "postgres://saltgate:some-Pw@"+
			closed.Addr().String()+"/saltgate"
	}, finding{Postgres, Failed, "Start PostgreSQL"}, finding{NATS, Failed, "Start nats-server"})
	try("an unknown authority", func(c *config.Config) { c.Cluster.NATS.CA = "" }, finding{NATS, Failed, "cluster.nats.ca"})
	try("no password file", func(c *config.Config) { c.Cluster.NATS.PasswordFile = path("none") }, finding{NATS, Failed, "able to read"})
	try("an account without JetStream", func(c *config.Config) {
		plain := services.StartNATS(t,
			services.NATSOptions{
				NoTLS:  true,
				Config: "accounts: {A: {users: [{user: gateway, password: nats-Pw}]}, B: {users: [{user: b, password: b}]}}\nno_auth_user: b",
			})
		c.Cluster.NATS.URLs, c.Cluster.NATS.CA, c.KeyFile = []string{plain.URL}, "", path("none")
	}, finding{NATS, OK, ""}, finding{JetStream, Failed, "store_dir"})
	try("replicas on one server", func(c *config.Config) { c.Cluster.Replicas, c.KeyFile = 3, path("none") },
		finding{JetStream, Failed, "cluster.replicas is 3"})
	try("too little storage", func(c *config.Config) { c.Cluster.BusBuffer, c.KeyFile = 1<<55, path("none") },
		finding{JetStream, Failed, "cluster.bus_buffer"})
	try("another cluster's database", func(c *config.Config) {
		c.Cluster.Postgres = services.PostgresDatabase(t)
		db, err := store.OpenPostgres(t.Context(), c.Cluster.Postgres)
		must(t, err)
		defer db.Close()
		_, err = db.SQL().ExecContext(t.Context(), `INSERT INTO cluster VALUES (true, 'e', 'other', '', 0, 0, 0, 0, '', '{}')`)
		must(t, err)
	}, finding{Postgres, OK, ""}, finding{OwnKey, Failed, "not the key of the cluster"})

	try("a connector that has not started", asConnector("east"), finding{OwnKey, OK, ""}, finding{MasterConfig, Failed, "--salt-config"},
		finding{Subjects, OK, ""}, finding{Connector, Warning, "not running"}, finding{DataFolder, Skipped, ""})
	for _, user := range []string{"cannot-subscribe", "cannot-publish"} {
		try("a connector that is "+user, asConnector(user), finding{Subjects, Failed, `publish: "saltgate.master.east.>"`})
	}
	try("a connector's damaged key", func(c *config.Config) { asConnector("east")(c); c.KeyFile = path("wrong") },
		finding{OwnKey, Failed, "saltgate cluster key east"})

	t.Cleanup(func() {
		if state, err := store.InspectPostgres(context.Background(), database); err != nil || state.Format != 0 {
			t.Errorf("the checks changed the database: %+v, %v", state, err)
		}
	})
}

// testRunningConnector takes the settings of a gateway beside a real master.
func testRunningConnector(t *testing.T, cfg config.Config) {
	cfg.Cluster.NATS.URLs, cfg.KeyFile = []string{services.StartNATS(t, services.NATSOptions{NoTLS: true}).URL}, filepath.Join(t.TempDir(),
		"key")
	gateway, otherKey, own := cfg, cfg, cfg
	gateway.Cluster.Postgres, gateway.Cluster.Masters = services.PostgresDatabase(t), []string{"east"}
	otherKey.Cluster, otherKey.KeyFile = gateway.Cluster, cfg.KeyFile+".other"
	own.Cluster.Connector, own.KeyFile = "east", cfg.KeyFile+".east"
	key, err := seal.Open(gateway.KeyFile)
	must(t, err)
	write(t, own.KeyFile, hex.EncodeToString(key.Derive(connector.KeyPurpose("east"))))
	write(t, otherKey.KeyFile, strings.Repeat("0", 64))

	log := slog.New(slog.DiscardHandler)
	master, err := salt.LoadConfig(cfg.SaltConfig)
	must(t, err)
	conn, err := wire.Dial(cfg.Cluster.NATS, "connector", connector.Inbox("east"), log)
	must(t, err)
	defer conn.Close()
	_, err = conn.Ensure(t.Context(), wire.Stream{Name: "BUS", Subjects: connector.BusSubjects, Bytes: 1 << 20, Replicas: 1})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- connector.Run(ctx,
			connector.Options{
				Name: "east", Master: masterhost.NewLocal(master, log), Conn: conn,
				Key: key.Sub(connector.KeyPurpose("east")), Log: log,
			})
	}()
	defer func() { stop(); must(t, <-ended) }()

	report := Run(ctx, gateway)
	for deadline := time.Now().Add(time.Minute); report.Failed() && time.Now().Before(deadline); { // until it has reached the master
		report = Run(ctx, gateway)
	}
	want(t, report, Connector.At("east"), OK, "reaches its master")
	want(t, report, Eauth.At("east"), OK, "file")
	want(t, report, Clients.At("east"), OK, "local, runner, wheel")
	want(t, Run(ctx, otherKey), Connector.At("east"), Failed, "saltgate cluster key east")
	report = Run(ctx, own)
	for _, check := range []Check{OwnKey, Eauth, BusRead, KeyAccepted, NATS, Subjects, Connector} {
		want(t, report, check, OK, "")
	}
}
