package deploy

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/lab"
)

// site is a gateway with nginx in front of it.
type site struct {
	lab     *lab.Lab
	gateway *harness.Gateway
	token   string

	address string // of nginx
	tls     *tls.Config
	log     string
}

func TestBehindNginx(t *testing.T) {
	need(t, "nginx", "openssl")
	t.Parallel()
	s := &site{lab: harness.StartLab(t, lab.Options{Minions: []string{"web1"}})}
	s.gateway = harness.StartGateway(t, s.lab, "trusted_proxies: [127.0.0.1]")
	s.token = s.gateway.Login(t, harness.Admin).Token
	s.startNginx(t)
	harness.Together(t, "together", s, map[string]func(*testing.T, *site){
		"SSE": testSSE, "WebSocket": testWebSocket, "a silent wait": testWait, "plain requests": testRequests,
		"the alerts and the dashboard name what exists": testMetrics,
	})
}

// surroundings has settings that would break streams, so the example must override them.
// Its timeout stands for nginx's own of 60 s.
const surroundings = `daemon off; master_process off; pid DIR/pid; error_log stderr;
events {}
http {
	proxy_read_timeout 1s; proxy_ignore_headers X-Accel-Buffering;
	gzip on; gzip_types *; gzip_proxied any;
	access_log off; client_body_temp_path DIR; proxy_temp_path DIR; fastcgi_temp_path DIR; uwsgi_temp_path DIR; scgi_temp_path DIR;
	include DIR/saltgate.conf;
}`

func (s *site) startNginx(t *testing.T) {
	dir := t.TempDir()
	s.address, s.log = harness.ReserveAddress(t), filepath.Join(dir, "saltgate.log")
	run(t, "env", "-C", dir, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
		"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "salt.example.com.key", "-out", "salt.example.com.pem")
	s.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	s.tls.RootCAs.AppendCertsFromPEM([]byte(load(t, filepath.Join(dir, "salt.example.com.pem"))))

	example := load(t, deployed("nginx/saltgate.conf"))
	for theirs, ours := range map[string]string{
		"listen 443": "listen " + s.address, "server 127.0.0.1:8080": "server " + strings.TrimPrefix(s.gateway.URL, "http://"),
		"/etc/nginx/tls": dir, "/var/log/nginx": dir,
	} {
		if !strings.Contains(example, theirs) {
			t.Fatalf("the example no longer has %q", theirs)
		}
		example = strings.ReplaceAll(example, theirs, ours)
	}
	save(t, filepath.Join(dir, "saltgate.conf"), example)
	args := []string{"-e", "stderr", "-c", save(t, filepath.Join(dir, "nginx.conf"), strings.ReplaceAll(surroundings, "DIR", dir))}
	run(t, "nginx", append(args, "-t")...)

	nginx := harness.NewSupervisor(t, "proxy nginx")
	harness.Must(t, nginx.Start(exec.Command("nginx", args...)))
	t.Cleanup(func() { harness.Must(t, nginx.Stop(context.Background(), syscall.SIGKILL)) })
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	harness.Must(t, nginx.Await(ctx, func(context.Context) error {
		conn, err := net.Dial("tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
}

// open calls nginx from 127.0.0.2, so that the client's address differs from the proxy's.
func (s *site) open(t *testing.T, method, path, body, accept string) (status int, reply io.Reader) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, "https://"+s.address+path, strings.NewReader(body))
	harness.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Accept": {accept}, "X-Forwarded-For": {"192.0.2.1"}}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: s.tls, DialContext: dialer.DialContext}}
	response, err := client.Do(request)
	harness.Must(t, err)
	t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

func (s *site) want(t *testing.T, status int, method, path, body string) string {
	t.Helper()
	got, reply := s.open(t, method, path, body, "application/json")
	text, err := io.ReadAll(reply)
	if err != nil || got != status {
		t.Fatalf("%s: got %d, %v, want %d: %.500s", path, got, err, status, text)
	}
	return string(text)
}

// heldJob ends 3 s after it is released. So its start can be read only from a stream that
// is not buffered, and its end only from one that outlasts a silence.
func heldJob(t *testing.T) (job string, release func()) {
	file := filepath.Join(t.TempDir(), "released")
	command := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done; sleep 3", file)
	return fmt.Sprintf(`{"target":"web1","function":"cmd.run","args":[%q]}`, command), func() { save(t, file, "") }
}

func testSSE(t *testing.T, s *site) {
	job, release := heldJob(t)
	_, reply := s.open(t, http.MethodPost, "/v1/jobs", job, "text/event-stream")
	lines := bufio.NewScanner(reply)
	for lines.Scan() {
		if strings.Contains(lines.Text(), `"type":"job.snapshot"`) {
			release()
		} else if strings.Contains(lines.Text(), `"type":"job.ended"`) {
			wantIn(t, lines.Text(), `"status":"succeeded"`)
			return
		}
	}
	t.Errorf("the stream ended before its job: %v", lines.Err())
}

func testWebSocket(t *testing.T, s *site) {
	var ticket struct{ Ticket string }
	s.gateway.Login(t, harness.Admin).Post("/v1/tickets", "").Into(&ticket)
	dialer := websocket.Dialer{TLSClientConfig: s.tls}
	conn, response, err := dialer.DialContext(t.Context(), "wss://"+s.address+"/v1/ws?ticket="+ticket.Ticket,
		http.Header{"Origin": {"https://" + s.address}})
	harness.Must(t, err)
	defer response.Body.Close()
	defer conn.Close()
	harness.Must(t, conn.SetReadDeadline(time.Now().Add(harness.Timeout)))
	job, release := heldJob(t)
	harness.Must(t, conn.WriteMessage(websocket.TextMessage, []byte(`{"op":"submit","ref":"a","job":`+job+`}`)))
	var e events.Event
	for e.Type != events.TypeJobEnded {
		harness.Must(t, conn.ReadJSON(&e))
		if e.Type == "reply" {
			release()
		}
	}
	wantIn(t, string(e.Data), `"status":"succeeded"`)
	conn.Close()
	harness.Eventually(t, "nginx has logged the WebSocket", func() bool { return strings.Contains(load(t, s.log), "/v1/ws") })
	if strings.Contains(load(t, s.log), ticket.Ticket) {
		t.Error("the ticket is in nginx's log")
	}
}

func testWait(t *testing.T, s *site) {
	s.want(t, http.StatusOK, http.MethodPost, "/v1/jobs?wait=true&fail=true", `{"target":"web1","function":"test.sleep","args":[3]}`)
}

func testRequests(t *testing.T, s *site) {
	s.want(t, http.StatusForbidden, http.MethodGet, "/metrics", "")
	wantIn(t, s.want(t, http.StatusOK, http.MethodGet, "/ui/", ""), "Saltgate")
	// A body over nginx's own limit of 1 MiB.
	s.want(t, http.StatusOK, http.MethodPost, "/v1/jobs?wait=true", `{"target":"web1","function":"test.true"`+strings.Repeat(" ", 2<<20)+`}`)
	wantIn(t, s.want(t, http.StatusOK, http.MethodGet, "/v1/audit?action=job.submit", ""), `"address":"127.0.0.2"`)
}
