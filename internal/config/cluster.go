package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Cluster is for several masters or gateways. A gateway sets Postgres and Masters, a connector
// sets Connector, and both set NATS.
type Cluster struct {
	Postgres  string   `key:"postgres"`
	Masters   []string `key:"masters"`
	Connector string   `key:"connector"`
	NATS      NATS     `key:"nats"`
	Replicas  int      `key:"replicas" min:"1" max:"5"`
	BusBuffer int64    `key:"bus_buffer" as:"size" min:"1MiB"`
}

// NATS says how to reach the servers, and how each side knows the other.
type NATS struct {
	URLs         []string `key:"urls"`
	CA           string   `key:"ca" as:"path"`
	Cert         string   `key:"cert" as:"path"`
	Key          string   `key:"key" as:"path"`
	User         string   `key:"user"`
	PasswordFile string   `key:"password_file" as:"path"`
	CredsFile    string   `key:"creds_file" as:"path"`
	AllowPlain   bool     `key:"allow_plain"`
}

func defaultCluster() Cluster { return Cluster{Replicas: 1, BusBuffer: 1 << 30} }

// On reports whether this is a gateway of a cluster.
func (c Cluster) On() bool { return c.Postgres != "" }

// UsesTLS reports whether a connection without TLS is refused.
func (n NATS) UsesTLS() bool {
	return n.CA != "" || n.Cert != "" || slices.ContainsFunc(n.URLs, func(address string) bool { return strings.HasPrefix(address, "tls://") })
}

// masterName fits into a subject of NATS.
var masterName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,62}$`)

// CheckMasterName says why a text cannot name a master.
func CheckMasterName(name string) error {
	if !masterName.MatchString(name) {
		return fmt.Errorf(`got %q, want a name of letters, digits, "-" and "_", such as "east"`, name)
	}
	return nil
}

func (c Cluster) check() (faults []error) {
	for i, name := range c.Masters {
		if err := CheckMasterName(name); err != nil {
			faults = append(faults, fmt.Errorf("cluster.masters[%d]: %w", i, err))
		} else if slices.Contains(c.Masters[:i], name) {
			faults = append(faults, fmt.Errorf("cluster.masters[%d]: %q is listed twice", i, name))
		}
	}
	if err := CheckMasterName(c.Connector); c.Connector != "" && err != nil {
		faults = append(faults, fmt.Errorf("cluster.connector: %w", err))
	}
	switch {
	case c.On() && c.Connector != "":
		faults = append(faults, errors.New("cluster: a connector has no database, so give it a file of its own without cluster.postgres"))
	case c.On() && len(c.Masters) == 0:
		faults = append(faults, errors.New("cluster.masters: name each master as its connector does, such as [east, west]"))
	case !c.On() && len(c.Masters) > 0:
		faults = append(faults, errors.New("cluster.postgres: a gateway for cluster.masters needs a database, such as postgres://saltgate@db/saltgate"))
	}
	switch used := c.On() || c.Connector != ""; {
	case used && len(c.NATS.URLs) == 0:
		faults = append(faults, errors.New("cluster.nats.urls: name the NATS servers, such as [tls://nats.example.com:4222]"))
	case !used && len(c.NATS.URLs) > 0 && len(c.Masters) == 0:
		faults = append(faults, errors.New("cluster: set postgres and masters for a gateway, or connector for a connector"))
	}
	return append(faults, c.NATS.check()...)
}

// check never quotes a URL, which may hold a password.
func (n NATS) check() (faults []error) {
	for i, address := range n.URLs {
		fault := func(text string) { faults = append(faults, fmt.Errorf("cluster.nats.urls[%d]: %s", i, text)) }
		parsed, err := url.Parse(address)
		if err != nil || parsed.Scheme != "nats" && parsed.Scheme != "tls" || parsed.Hostname() == "" || strings.Contains(address, ",") {
			fault(`want one server, such as "tls://nats.example.com:4222"`)
			continue
		}
		ip, err := netip.ParseAddr(parsed.Hostname())
		switch onLoopback := parsed.Hostname() == "localhost" || err == nil && ip.IsLoopback(); {
		case parsed.User != nil:
			fault("put the user and password in cluster.nats.user and password_file")
		case !onLoopback && !n.UsesTLS() && !n.AllowPlain:
			fault("this is not loopback, so the login would cross the network in the clear; write tls://, or set cluster.nats.allow_plain")
		}
	}
	if (n.Cert == "") != (n.Key == "") {
		faults = append(faults, errors.New("cluster.nats: set both cert and key, or neither"))
	}
	if (n.User == "") != (n.PasswordFile == "") {
		faults = append(faults, errors.New("cluster.nats: set both user and password_file, or neither"))
	}
	return faults
}
