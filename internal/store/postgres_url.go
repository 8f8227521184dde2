package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ErrBadURL means that the PostgreSQL URL itself must be changed. Its text begins the sentence that says how.
var ErrBadURL = errors.New("the PostgreSQL URL")

var errURLForm = fmt.Errorf("%w must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE, "+
	"with characters such as @ / ? # %% and spaces in its parts written as %%40 %%2F %%3F %%23 %%25 and %%20", ErrBadURL)

// libpqOnly are the options that libpq acts on and pgx does not. pgx would send them to the server
// as settings, and the server would refuse the login.
var libpqOnly = strings.Fields(`keepalives keepalives_idle keepalives_interval keepalives_count hostaddr load_balance_hosts
	fallback_application_name replication requirepeer requiressl sslcompression sslcrl sslcrldir sslkeylogfile
	ssl_min_protocol_version ssl_max_protocol_version gssencmode gsslib gssdelegation scram_client_key scram_server_key
	oauth_issuer oauth_client_id oauth_client_secret oauth_scope`)

// parsePostgresURL also reads the certificates and the password file that the URL names.
func parsePostgresURL(text string) (*pgx.ConnConfig, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	// After a stray character, a piece of the password would pass for the host or the database, which errors name.
	login, place, hasLogin := strings.Cut(rest, "@")
	hasStray := hasLogin && (strings.ContainsAny(login, "/?#") || strings.Contains(place, "@"))
	if hasStray || scheme != "postgres" && scheme != "postgresql" {
		return nil, errURLForm
	}
	if !hasLogin {
		place = rest
	}
	_, query, _ := strings.Cut(place, "?")
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return nil, explainOptions(query)
	}
	if err := cmp.Or(refuseLibpqOptions(config), requireSSLMode(config, query)); err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "saltgate")
	if config.ValidateConnect == nil { // Of several hosts, take the primary.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, nil
}

// explainOptions says what is wrong with a URL's options. pgx's errors quote what they are given,
// so it is given no login, no host, and no option that holds a password.
func explainOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil || options.Has("password") || options.Has("sslpassword") {
		return errURLForm
	}
	if _, err := pgx.ParseConfig("postgres://HOST?" + query); err != nil {
		return fmt.Errorf("%w has an option that cannot be used: %w", ErrBadURL, err)
	}
	return errURLForm
}

func refuseLibpqOptions(config *pgx.ConnConfig) error {
	var found []string
	for _, name := range libpqOnly {
		if _, given := config.RuntimeParams[name]; given {
			found = append(found, name)
		}
	}
	if found == nil {
		return nil
	}
	return fmt.Errorf("%w has options that only libpq knows, and Saltgate does not use libpq; remove %s",
		ErrBadURL, strings.Join(found, ", "))
}

// requireSSLMode refuses the default mode off loopback. That mode, "prefer", verifies no
// certificate, and goes on in the clear if the other side offers no TLS.
func requireSSLMode(config *pgx.ConnConfig, query string) error {
	options, _ := url.ParseQuery(query) // it still has the options that it could read
	if options.Get("sslmode") != "" || os.Getenv("PGSSLMODE") != "" {
		return nil
	}
	// The mode may also come from a service file, so look at what pgx would try.
	triesTLS := config.TLSConfig != nil
	for _, attempt := range config.Fallbacks {
		triesTLS = triesTLS || attempt.TLSConfig != nil
		if triesTLS && attempt.TLSConfig == nil && !isOnThisMachine(attempt.Host) {
			return fmt.Errorf("%w has no sslmode and %s is not loopback, so the login could cross the network in the clear; "+
				"add sslmode=verify-full, or sslmode=disable to allow that", ErrBadURL, attempt.Host)
		}
	}
	return nil
}

func isOnThisMachine(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	ip, err := netip.ParseAddr(host)
	return network == "unix" || strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func describe(config *pgx.ConnConfig) string {
	return fmt.Sprintf("the PostgreSQL database %q at %s:%d", config.Database, config.Host, config.Port)
}
