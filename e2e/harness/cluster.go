package harness

import (
	"cmp"
	"fmt"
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
	// Build is that of the gateways and the connectors, and [Current] by default.
	Build Build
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
	// Gateways begin with the one that is the leader at the start.
	Gateways   []*Gateway
	Connectors map[string]*Process
}

// StartCluster returns once every gateway is connected to every master.
func StartCluster(t testing.TB, options ClusterOptions) *Cluster {
	t.Helper()
	c := &Cluster{Postgres: services.StartPostgres(t, options.Postgres), Brokers: startBrokers(t, options), Connectors: map[string]*Process{}}
	c.NATS = c.Brokers[0]
	c.Database = c.Postgres.NewDatabase(t)
	gateway := GatewayOptions{Config: c.gatewayConfig(t, options), Build: options.Build}
	for i := range max(options.Gateways, 1) {
		c.Gateways = append(c.Gateways, newGateway(t, fmt.Sprint("gateway ", i+1), gateway))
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
	c.AwaitHealthy(t)
	return c
}

func startBrokers(t testing.TB, options ClusterOptions) []*services.NATS {
	t.Helper()
	users := []services.NATSUser{{Name: "gateway", Password: natsPassword("gateway")}}
	for _, m := range options.Masters {
		own := []string{"saltgate.master." + m.Name + ".>"}
		users = append(users, services.NATSUser{Name: m.Name, Password: natsPassword(m.Name), Publish: own, Subscribe: own})
	}
	if options.Replicas > 1 {
		return services.StartNATSCluster(t, options.Replicas, users...)
	}
	return []*services.NATS{services.StartNATS(t, services.NATSOptions{Users: users})}
}

func (c *Cluster) gatewayConfig(t testing.TB, options ClusterOptions) string {
	t.Helper()
	var names []string
	for _, m := range options.Masters {
		names = append(names, m.Name)
	}
	keyFile := cmp.Or(options.KeyFile, filepath.Join(t.TempDir(), "saltgate.key"))
	return fmt.Sprintf("key_file: %s\ncluster:\n  postgres: %s\n  masters: %s\n  nats: %s\n  replicas: %d\n%s",
		keyFile, c.Database, Show(names), c.natsSettings(t, "gateway"), len(c.Brokers), options.Config)
}

func natsPassword(user string) string { return "nats-Pw-4e07c1-" + user }

func (c *Cluster) natsSettings(t testing.TB, user string) string {
	t.Helper()
	var urls []string
	for _, broker := range c.Brokers {
		urls = append(urls, broker.URL)
	}
	passwordFile := writeFile(t, "nats-password", natsPassword(user)+"\n")
	settings := fmt.Sprintf("{urls: %s, user: %s, password_file: %s", Show(urls), user, passwordFile)
	if c.NATS.CAFile != "" {
		settings += ", ca: " + c.NATS.CAFile
	}
	return settings + "}"
}

// command runs one of `saltgate cluster`, and returns what it prints.
func (c *Cluster) command(t testing.TB, args ...string) string {
	t.Helper()
	first := c.Gateways[0]
	return first.build.Output(t, slices.Concat([]string{"cluster"}, args, []string{"--config", first.Config})...)
}

// ConnectorKey returns the key for the connector of a master.
func (c *Cluster) ConnectorKey(t testing.TB, master string) string {
	t.Helper()
	return c.command(t, "key", master)
}

// NewConnector returns one that has yet to be started.
func (c *Cluster) NewConnector(t testing.TB, m NamedMaster, key string) *Process {
	t.Helper()
	keyFile := writeFile(t, m.Name+".key", key)
	config := fmt.Sprintf("key_file: %s\ncluster:\n  connector: %s\n  nats: %s\n", keyFile, m.Name, c.natsSettings(t, m.Name))
	args := []string{"connect", "--salt-config", m.ConfigDir()}
	return newProcess(t, "connector of "+m.Name, c.Gateways[0].build, config, args, nil)
}

// Leader waits until one of the running gateways is the leader, and returns it. None may be frozen.
func (c *Cluster) Leader(t testing.TB) (leader *Gateway) {
	t.Helper()
	Eventually(t, "one gateway is the leader", func() bool {
		if !slices.ContainsFunc(c.Gateways, func(g *Gateway) bool { return !g.Exited() }) {
			t.Fatalf("no gateway runs. The first one's log:\n%s", c.Gateways[0].Log())
		}
		leaders := slices.DeleteFunc(slices.Clone(c.Gateways), func(g *Gateway) bool { return !g.IsLeader(t) })
		if len(leaders) == 1 {
			leader = leaders[0]
		}
		return leader != nil
	})
	return leader
}

// Follower returns the first gateway that is not the leader.
func (c *Cluster) Follower(t testing.TB) *Gateway {
	t.Helper()
	leader := c.Leader(t)
	return c.Gateways[slices.IndexFunc(c.Gateways, func(g *Gateway) bool { return g != leader })]
}

// AwaitHealthy waits until each running gateway is ready and connected to every master, and one is the leader.
func (c *Cluster) AwaitHealthy(t testing.TB) {
	t.Helper()
	for _, g := range c.Gateways {
		if g.Exited() {
			continue
		}
		g.AwaitReady(t, true)
		Eventually(t, g.supervisor.Name()+" is connected to every master", func() bool {
			return g.hasMetric(t, "saltgate_cluster_masters_lost 0")
		})
	}
	c.Leader(t)
}

// IsLeader reports whether the gateway believes that it is the leader of a cluster.
func (g *Gateway) IsLeader(t testing.TB) bool {
	t.Helper()
	return g.hasMetric(t, "saltgate_cluster_leader 1")
}

// hasMetric is false for a gateway that does not answer.
func (g *Gateway) hasMetric(t testing.TB, line string) bool {
	t.Helper()
	_, text, _ := tryGet(t.Context(), g.URL+"/metrics")
	return strings.Contains(text, "\n"+line+"\n")
}
