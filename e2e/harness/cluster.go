package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/lab/services"
)

// NamedMaster is a master with its name in a cluster.
type NamedMaster struct {
	Name string
	Master
}

// ClusterOptions describe a cluster.
type ClusterOptions struct {
	Masters []NamedMaster
	// Gateways is how many there are, at least one.
	Gateways int
	// Config is added to each gateway's configuration file.
	Config string
	// KeyFile is the gateways' key, if they are to have one that is there already.
	KeyFile  string
	Postgres services.PostgresOptions
	// Replicas, if above 1, is the number of NATS servers. They then have no TLS.
	Replicas int
}

// Cluster is set up as docs/cluster.md says, and ends with the test.
type Cluster struct {
	Postgres *services.Postgres
	// Database is the URL of the gateways' database.
	Database string
	// NATS is the first of the Brokers.
	NATS    *services.NATS
	Brokers []*services.NATS
	// Gateways begin with the one that leads at the start.
	Gateways   []*Gateway
	Connectors map[string]*Process
}

// StartCluster returns once every gateway hears every master.
func StartCluster(t testing.TB, options ClusterOptions) *Cluster {
	t.Helper()
	users, names := []services.NATSUser{{Name: "gateway", Password: natsPassword("gateway")}}, []string{}
	for _, m := range options.Masters {
		own := []string{"saltgate.master." + m.Name + ".>"}
		users, names = append(users, services.NATSUser{Name: m.Name, Password: natsPassword(m.Name), Publish: own, Subscribe: own}), append(names, m.Name)
	}
	c := &Cluster{Postgres: services.StartPostgres(t, options.Postgres), Connectors: map[string]*Process{}}
	if options.Replicas > 1 {
		c.Brokers = services.StartNATSCluster(t, options.Replicas, users...)
	} else {
		c.Brokers = append(c.Brokers, services.StartNATS(t, services.NATSOptions{Users: users}))
	}
	c.NATS, c.Database = c.Brokers[0], c.Postgres.NewDatabase(t)
	config := fmt.Sprintf("key_file: %s\ncluster:\n  postgres: %s\n  masters: [%s]\n  nats: %s\n  replicas: %d\n%s",
		cmp.Or(options.KeyFile, filepath.Join(t.TempDir(), "saltgate.key")), c.Database, strings.Join(names, ", "), c.natsSettings(t, "gateway"), len(c.Brokers), options.Config)
	for i := range max(options.Gateways, 1) {
		c.Gateways = append(c.Gateways, newGateway(t, fmt.Sprint("gateway ", i+1), config))
	}
	c.command(t, "init")
	c.Gateways[0].Process.Start(t)
	c.Leader(t)
	for _, m := range options.Masters {
		c.Connectors[m.Name] = c.NewConnector(t, m, c.ConnectorKey(t, m.Name))
		c.Connectors[m.Name].Start(t)
	}
	for _, g := range c.Gateways[1:] {
		g.Start(t)
	}
	c.AwaitWhole(t)
	return c
}

func natsPassword(user string) string { return "nats-Pw-4e07c1-" + user }

func (c *Cluster) natsSettings(t testing.TB, user string) string {
	t.Helper()
	var urls []string
	for _, broker := range c.Brokers {
		urls = append(urls, broker.URL)
	}
	settings := fmt.Sprintf("{urls: %s, user: %s, password_file: %s", Show(urls), user, writeFile(t, "nats-password", natsPassword(user)+"\n"))
	if c.NATS.CAFile != "" {
		settings += ", ca: " + c.NATS.CAFile
	}
	return settings + "}"
}

// command runs one of `saltgate cluster`, and returns what it prints.
func (c *Cluster) command(t testing.TB, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	command := exec.Command(Binary(t), slices.Concat([]string{"cluster"}, args, []string{"--config", c.Gateways[0].Config})...)
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("saltgate cluster %v: %v\n%s", args, err, &complaints)
	}
	return string(out)
}

// ConnectorKey returns the key for the connector of a master.
func (c *Cluster) ConnectorKey(t testing.TB, master string) string {
	t.Helper()
	return c.command(t, "key", master)
}

// NewConnector returns one that has yet to be started.
func (c *Cluster) NewConnector(t testing.TB, m NamedMaster, key string) *Process {
	t.Helper()
	config := fmt.Sprintf("key_file: %s\ncluster:\n  connector: %s\n  nats: %s\n", writeFile(t, m.Name+".key", key), m.Name, c.natsSettings(t, m.Name))
	return newProcess(t, "connector of "+m.Name, config, "connect", "--salt-config", m.ConfigDir())
}

// Leader waits until one of the running gateways leads, and returns it. None may be frozen.
func (c *Cluster) Leader(t testing.TB) (leader *Gateway) {
	t.Helper()
	Eventually(t, "one gateway leads", func() bool {
		if !slices.ContainsFunc(c.Gateways, func(g *Gateway) bool { return !g.Exited() }) {
			t.Fatalf("no gateway runs. The first one's log:\n%s", c.Gateways[0].Log())
		}
		leaders := slices.DeleteFunc(slices.Clone(c.Gateways), func(g *Gateway) bool { return !g.Leads(t) })
		if len(leaders) == 1 {
			leader = leaders[0]
		}
		return leader != nil
	})
	return leader
}

// Follower returns the first gateway that does not lead.
func (c *Cluster) Follower(t testing.TB) *Gateway {
	t.Helper()
	leader := c.Leader(t)
	return c.Gateways[slices.IndexFunc(c.Gateways, func(g *Gateway) bool { return g != leader })]
}

// AwaitWhole waits until each running gateway is ready and hears every master, and one of them leads.
func (c *Cluster) AwaitWhole(t testing.TB) {
	t.Helper()
	for _, g := range c.Gateways {
		if !g.Exited() {
			g.AwaitReady(t, true)
			Eventually(t, "the "+g.name+" hears every master", func() bool { return g.reports(t, "saltgate_cluster_masters_lost 0") })
		}
	}
	c.Leader(t)
}

// Leads reports whether the gateway believes that it leads a cluster.
func (g *Gateway) Leads(t testing.TB) bool {
	t.Helper()
	return g.reports(t, "saltgate_cluster_leader 1")
}

// reports is false for a gateway that does not serve.
func (g *Gateway) reports(t testing.TB, metric string) bool {
	t.Helper()
	status, text := g.peek(t, "/metrics")
	return status == http.StatusOK && strings.Contains(text, "\n"+metric+"\n")
}
