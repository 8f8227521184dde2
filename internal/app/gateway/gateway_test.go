package gateway_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"saltgate/internal/app/gateway"
	"saltgate/internal/config"
	"saltgate/openapi/conform"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// settings name a master that is down: its request port is ours, and hangs up on all.
func settings(t *testing.T) config.Config {
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for conn, err := port.Accept(); err == nil; conn, err = port.Accept() {
			conn.Close()
		}
	})
	t.Cleanup(func() { port.Close(); accepting.Wait() })
	_, number, _ := net.SplitHostPort(port.Addr().String())

	cfg := config.Default()
	cfg.SaltConfig, cfg.Data, cfg.Listen = t.TempDir(), filepath.Join(t.TempDir(), "data"), "127.0.0.1:0"
	write(t, filepath.Join(cfg.SaltConfig, "master"), []byte("root_dir: "+cfg.SaltConfig+"\ninterface: 127.0.0.1\nret_port: "+number+
		"\nexternal_auth: {file: {admin: ['.*']}}\n"))
	return cfg
}

// start returns the gateway's URL, and a function that stops it and wants no error.
func start(t *testing.T, cfg config.Config) (url string, stop func()) {
	t.Helper()
	return startWith(t, cfg, gateway.Options{})
}

func startWith(t *testing.T, cfg config.Config, opts gateway.Options) (url string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, done := make(chan string, 1), make(chan error, 1)
	opts.Ready = func(url string) { ready <- url }
	go func() { done <- gateway.Run(ctx, cfg, opts) }()
	select {
	case url = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return url, stop
}

func wantReply(t *testing.T, method, url, body string, status int, part string) {
	t.Helper()
	client := http.Client{Transport: conform.Transport(&http.Transport{DisableKeepAlives: true}, t.Errorf)}
	reply, err := client.Do(must(http.NewRequest(method, url, strings.NewReader(body))))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if text := string(must(io.ReadAll(reply.Body))); reply.StatusCode != status || !strings.Contains(text, part) {
		t.Errorf("%s: got %d %s, want %d with %s", url, reply.StatusCode, text, status, part)
	}
}

func TestServesWhileTheMasterIsDownAndLeavesNothingRunning(t *testing.T) {
	cfg := settings(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	url, stop := start(t, cfg)
	defer stop()
	wantReply(t, "GET", url+"/healthz", "", 200, "ok")
	wantReply(t, "GET", url+"/readyz", "", 503, `"bus_heard":false`)
	wantReply(t, "POST", url+"/v1/login", "username=admin&password=x", 503, "master_unreachable")
}

func TestTheDataFolderIsPrivateAndServesOneGateway(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	if err := os.Mkdir(cfg.Data, 0o755); err != nil {
		t.Fatal(err)
	}
	_, stop := start(t, cfg)
	for _, path := range append(must(filepath.Glob(filepath.Join(cfg.Data, "*"))), cfg.Data) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
	}
	if err := gateway.Run(t.Context(), cfg, gateway.Options{}); err == nil || !strings.Contains(err.Error(), "another Saltgate") {
		t.Errorf("a second gateway: %v", err)
	}
	stop()
	start(t, cfg)
}

func TestAStartThatCannotWorkSaysHowToFixIt(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for advice, change := range map[string]func(*config.Config){
		"allow_plain_http": func(c *config.Config) { c.Listen = "0.0.0.0:0" },
		"--listen":         func(c *config.Config) { c.Listen = taken.Addr().String() },
		"--data":           func(c *config.Config) { c.Data = filepath.Join(c.SaltConfig, "master") },
		"tls.cert":         func(c *config.Config) { c.TLS = config.TLS{Cert: c.Data + "/none", Key: c.Data + "/none"} },
	} {
		cfg := settings(t)
		change(&cfg)
		ctx, cancel := context.WithCancel(t.Context())
		if err := gateway.Run(ctx, cfg, gateway.Options{Ready: func(string) { cancel() }}); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want a word of %s", err, advice)
		}
		cancel()
	}
}

func selfSigned(serial int64) (cert, key []byte) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
}

func TestTLSFollowsARenewedCertificate(t *testing.T) {
	t.Parallel()
	cfg, dir := settings(t), t.TempDir()
	cfg.TLS = config.TLS{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	oldCert, oldKey := selfSigned(1)
	newCert, newKey := selfSigned(2)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(append(oldCert, newCert...))
	write(t, cfg.TLS.Cert, oldCert)
	write(t, cfg.TLS.Key, oldKey)
	url, _ := start(t, cfg)
	want := func(claim string, newest uint16, serial int64) {
		t.Helper()
		var got int64
		client := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS10, MaxVersion: newest}
		conn, err := tls.Dial("tcp", strings.TrimPrefix(url, "https://"), client)
		if err == nil {
			got = conn.ConnectionState().PeerCertificates[0].SerialNumber.Int64()
			conn.Close()
		}
		if got != serial {
			t.Errorf("%s: got the certificate %d (%v), want %d", claim, got, err, serial)
		}
	}
	want("TLS 1.1 is refused", tls.VersionTLS11, 0)
	want("TLS 1.2 is served", tls.VersionTLS12, 1)
	write(t, cfg.TLS.Cert, newCert)
	want("half a renewal keeps the old one", tls.VersionTLS13, 1)
	write(t, cfg.TLS.Key+".new", newKey)
	if err := os.Rename(cfg.TLS.Key+".new", cfg.TLS.Key); err != nil {
		t.Fatal(err)
	}
	want("the whole brings the new one", tls.VersionTLS13, 2)
}

func TestAReloadTakesInNewAuthoritiesForClients(t *testing.T) {
	t.Parallel()
	cfg, dir := settings(t), t.TempDir()
	cfg.TLS = config.TLS{Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem"), ClientCA: filepath.Join(dir, "ca.pem")}
	serverCert, serverKey := selfSigned(1)
	clientCert, clientKey := selfSigned(2)
	write(t, cfg.TLS.Cert, serverCert)
	write(t, cfg.TLS.Key, serverKey)
	write(t, cfg.TLS.ClientCA, serverCert)
	reload := make(chan os.Signal)
	url, _ := startWith(t, cfg, gateway.Options{Reload: reload})

	client := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{must(tls.X509KeyPair(clientCert, clientKey))}}
	client.RootCAs.AppendCertsFromPEM(serverCert)
	protocol := func() string {
		transport := &http.Transport{TLSClientConfig: client.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}
		reply, err := (&http.Client{Transport: transport}).Get(url + "/healthz")
		if err != nil {
			return "refused"
		}
		defer reply.Body.Close()
		return reply.Proto
	}
	for _, step := range []struct{ authorities, want string }{
		{string(serverCert), "refused"}, {string(clientCert), "HTTP/2.0"}, {"half written", "HTTP/2.0"}, {string(serverCert), "refused"},
	} {
		write(t, cfg.TLS.ClientCA, []byte(step.authorities))
		reload <- syscall.SIGHUP
		reload <- syscall.SIGHUP // taken once the first is done
		if got := protocol(); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}
