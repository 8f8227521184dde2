package config

import (
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saltgate.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func diff(want, got Config) string {
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{}), cmpopts.EquateEmpty())
}

func TestFileChangesOnlyWhatItNames(t *testing.T) {
	debug := func(c *Config) { c.Log.Level = slog.LevelDebug }
	tests := []struct {
		name, text string
		change     func(*Config)
	}{
		{"an empty file changes nothing", "# nothing yet\n", func(*Config) {}},
		{"a key with no value keeps its default", "listen:\nlog:\n  # level: debug\n", func(*Config) {}},
		{"a section keeps the keys that it leaves out", "log:\n  level: debug\n", debug},
		{"a dotted key is the nested one", "log.level: DEBUG\n", debug},
		{"a file from Windows reads the same", "\ufefflog:\r\n  level: debug \r\n", debug},
		{"a bare duration is seconds", "jobs: {timeout: 90, stall_after: 1.5}", func(c *Config) {
			c.Jobs.Timeout, c.Jobs.StallAfter = 90*time.Second, 1500*time.Millisecond
		}},
		{"durations take days and several units", "history: {retention: 1d12h}\njobs: {timeout: 10 minutes}", func(c *Config) {
			c.History.Retention, c.Jobs.Timeout = 36*time.Hour, 10*time.Minute
		}},
		{"MB and MiB differ", "limits: {body: 2MB}\nevents: {buffer: 1.5 MiB}", func(c *Config) {
			c.Limits.Body, c.Events.Buffer = 2_000_000, 1_572_864
		}},
		{"quotes do not change a number or a boolean", "limits: {streams: '5'}\nallow_plain_http: 'yes'", func(c *Config) {
			c.Limits.Streams, c.AllowPlainHTTP = 5, true
		}},
		{"probes: false turns every probe off", "probes: false", func(c *Config) { c.Probes = Probes{PerSecond: 10} }},
		{"one probe goes off alone", "probes: {log: off}", func(c *Config) { c.Probes.Log = false }},
		{"an empty list clears the default", "history: {ignore_functions: []}", func(c *Config) { c.History.IgnoreFunctions = nil }},
		{"one item is a list", "cors: {origins: 'https://a.example'}", func(c *Config) { c.CORS.Origins = []string{"https://a.example"} }},
		{"a proxy is an address or a network", "trusted_proxies: [10.1.2.3/8, '::1']", func(c *Config) {
			c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}
		}},
		{"grants are read", "events:\n  grants:\n  - user: pam:ci\n    read: [a/*]\n    fire: b/\n", func(c *Config) {
			c.Events.Grants = []Grant{{User: "pam:ci", Read: []string{"a/*"}, Fire: []string{"b/"}}}
		}},
		{"IPv6 loopback needs no TLS", "listen: '[::1]:0'", func(c *Config) { c.Listen = "[::1]:0" }},
		{"plain HTTP off loopback can be chosen", "listen: ':80'\nallow_plain_http: true", func(c *Config) {
			c.Listen, c.AllowPlainHTTP = ":80", true
		}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got, err := load(t, test.text)
			if err != nil {
				t.Fatal(err)
			}
			want := Default()
			test.change(&want)
			if d := diff(want, got); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	tests := []struct{ name, text, want string }{
		{"a typo gets the near key", "history: {retension: 1d}", "history.retension: unknown key; did you mean history.retention?"},
		{
			"a typo in a list has its index", "events: {grants: [{user: 'a:b'}, {usr: x}]}",
			"events.grants[1].usr: unknown key; did you mean events.grants[1].user?",
		},
		{"an unknown key has its line", "# mine\nlog:\n  levl: info", "saltgate.yaml: line 3: log.levl: unknown key"},
		{"a range has its line", "\nlimits.streams: 0", "saltgate.yaml: line 2: limits.streams: got 0"},
		{"a rule has its line", "approvals:\n  rules:\n  - tags: a\n  - clients: ssh", "saltgate.yaml: line 4: approvals.rules[1]: "},
		{"a missing key has its section's line", "\ncluster:\n  connector: east", "saltgate.yaml: line 2: cluster.nats.urls: "},
		{"a lost indent gets the right section", "jobs:\nstall_after: 5", "did you mean jobs.stall_after?"},
		{"a key like no other gets the list", "tls: {zzz: 1}", "tls.zzz: unknown key; the keys here are cert, key"},
		{"the second problem is named too", "zzz: 1\nlimits: {streams: 0}", "limits.streams: got 0, want at least 1"},
		{"both spellings of a key clash", "log.level: info\nlog: {level: debug}", "log.level: set twice"},
		{"a section is not a value", "tls: true", "tls: got true, want a section with the keys cert, key"},
		{"a value is not a list", "jobs: {timeout: [1]}", "jobs.timeout: got a list, want seconds"},
		{"commas do not make a list", "history:\n  ignore_functions: a.b, c.d", "put it in [brackets]"},
		{"M is neither minutes nor months", "history: {retention: 6M}", `history.retention: got "6M", want seconds`},
		{"a duration cannot overflow", "history: {retention: 999999999d}", "history.retention: got"},
		{"a retention of 30 is not meant as seconds", "audit: {retention: 30}", "audit.retention: got 30, which would be seconds; add a unit"},
		{"no-break spaces are no indent", "log:\n\u00a0\u00a0level: info", "no-break spaces cannot indent YAML"},
		{"a pasted code block is named", "```yaml\nlog: {level: info}\n```", "line 1: this line is Markdown"},
		{"a huge file is refused", strings.Repeat("#", 17<<20), "saltgate.yaml: the file is larger than 16 MiB"},
		{"zero is not a duration", "jobs: {timeout: 0}", "jobs.timeout: got 0s, want at least 1s"},
		{"a size needs a known unit", "limits: {body: 4M}", `limits.body: got "4M", want bytes`},
		{"a size has an upper bound", "limits: {body: 2GiB}", "want at most 1GiB"},
		{"a count has no fraction", "limits: {streams: 1.5}", "limits.streams: got 1.5, want a whole number"},
		{"a proxy is not a name", "trusted_proxies: [proxy]", `trusted_proxies[0]: got "proxy", want an address`},
		{"a level is one of four", "log: {level: loud}", "want debug, info, warn or error"},
		{"a format is one of two", "log: {format: xml}", "want text or json"},
		{"a port alone is not an address", "listen: 8080", `listen: got "8080", want a host and a port`},
		{"a port has a range", "listen: 127.0.0.1:70000", "want a host and a port"},
		{"all interfaces need TLS", "listen: ':8080'", "is not loopback"},
		{"a certificate needs its key", "tls: {cert: a.pem}", "set both tls.cert and tls.key"},
		{"an origin has no path", "cors: {origins: ['https://A.example:443/']}", `as a browser sends it: "https://a.example"`},
		{"an origin is no wildcard", "cors: {origins: ['*']}", "without wildcards"},
		{"a grant names the backend", "events: {grants: [{user: ci}]}", "events.grants[0].user: got \"ci\""},
		{"a prefix is no glob", "events: {grants: [{user: 'a:b', fire: ['x/*']}]}", "events.grants[0].fire"},
		{"broken YAML names the file", "listen: [", "saltgate.yaml"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if _, err := load(t, test.text); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("error = %v\nwant one with %q", err, test.want)
			}
		})
	}
}

func TestOnlyTheFirstProblemsAreNamed(t *testing.T) {
	var keys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	for _, text := range []string{keys.String(), "cors: {origins: [" + strings.Repeat("x, ", 20_000) + "]}"} {
		_, err := load(t, text)
		if err == nil || strings.Count(err.Error(), "\n") != 20 || !strings.HasSuffix(err.Error(), "there are more") {
			t.Errorf("error = %.3000v\nwant 20 problems, and word of the rest", err)
		}
	}
}

func TestTheFileIsNotBlamedForAnOverride(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saltgate.yaml")
	if err := os.WriteFile(path, []byte("listen: 127.0.0.1:80\nlog.format: xml"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path, func(c *Config) error {
		c.Listen, c.Log.Format = "80", "json"
		return nil
	})
	if err == nil || !strings.HasPrefix(err.Error(), `listen: got "80"`) || strings.Contains(err.Error(), "xml") {
		t.Errorf("got %v, want only the override's problem, without the file", err)
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	got, err := load(t, "data: state\ntls: {cert: ~/c.pem, key: /k.pem}")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(got.Data, "..", "saltgate.yaml")); err != nil {
		t.Errorf("data = %s, want it beside the file", got.Data)
	}
	if want := (TLS{Cert: "/home/ops/c.pem", Key: "/k.pem"}); !reflect.DeepEqual(got.TLS, want) {
		t.Errorf("tls = %v, want %v", got.TLS, want)
	}
	if want := got.Data + "/saltgate.key"; got.KeyPath() != want {
		t.Errorf("KeyPath = %s, want %s", got.KeyPath(), want)
	}
}

func TestDefaultDataFolderFitsTheUser(t *testing.T) {
	tests := []struct {
		uid         int
		state, want string
	}{
		{0, "/state", "/var/lib/saltgate"},
		{1000, "/state", "/state/saltgate"},
		{1000, "", "/home/ops/.local/state/saltgate"},
	}
	for _, test := range tests {
		env := map[string]string{"HOME": "/home/ops", "XDG_STATE_HOME": test.state}
		if got := defaultData(test.uid, func(name string) string { return env[name] }); got != test.want {
			t.Errorf("uid %d with XDG_STATE_HOME=%q: %s, want %s", test.uid, test.state, got, test.want)
		}
	}
}
