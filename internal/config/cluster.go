package config

import (
	"errors"
	"fmt"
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
	isTLS := func(address string) bool { return strings.HasPrefix(address, "tls://") }
	return n.CA != "" || n.Cert != "" || slices.ContainsFunc(n.URLs, isTLS)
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

func (c Cluster) check() (found problems) {
	for i, name := range c.Masters {
		if err := CheckMasterName(name); err != nil {
			found.add("cluster.masters[%d]: %w", i, err)
		} else if slices.Contains(c.Masters[:i], name) {
			found.add("cluster.masters[%d]: %q is listed twice", i, name)
		}
	}
	if err := CheckMasterName(c.Connector); c.Connector != "" && err != nil {
		found.add("cluster.connector: %w", err)
	}
	switch {
	case c.On() && c.Connector != "":
		found.add("cluster: a connector has no database, so give it a file of its own without cluster.postgres")
	case c.On() && len(c.Masters) == 0:
		found.add("cluster.masters: name each master as its connector does, such as [east, west]")
	case !c.On() && len(c.Masters) > 0:
		found.add("cluster.postgres: a gateway for cluster.masters needs a database, such as postgres://saltgate@db/saltgate")
	}
	switch used := c.On() || c.Connector != ""; {
	case used && len(c.NATS.URLs) == 0:
		found.add("cluster.nats.urls: name the NATS servers, such as [tls://nats.example.com:4222]")
	case !used && len(c.NATS.URLs) > 0 && len(c.Masters) == 0:
		found.add("cluster: set postgres and masters for a gateway, or connector for a connector")
	}
	return append(found, c.NATS.check()...)
}

func (n NATS) check() (found problems) {
	for i, address := range n.URLs {
		if err := n.checkURL(address); err != nil {
			found.add("cluster.nats.urls[%d]: %w", i, err)
		}
	}
	if (n.Cert == "") != (n.Key == "") {
		found.add("cluster.nats: set both cert and key, or neither")
	}
	if (n.User == "") != (n.PasswordFile == "") {
		found.add("cluster.nats: set both user and password_file, or neither")
	}
	return found
}

// checkURL never quotes the URL, which may hold a password.
func (n NATS) checkURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil, parsed.Scheme != "nats" && parsed.Scheme != "tls", parsed.Hostname() == "", strings.Contains(address, ","):
		return errors.New(`want one server, such as "tls://nats.example.com:4222"`)
	case parsed.User != nil:
		return errors.New("put the user and password in cluster.nats.user and password_file")
	case !isLoopback(parsed.Hostname()) && !n.UsesTLS() && !n.AllowPlain:
		return errors.New("this is not loopback, so the login would cross the network in the clear; " +
			"write tls://, or set cluster.nats.allow_plain")
	}
	return nil
}
