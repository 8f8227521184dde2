package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"saltgate/bench/measure"
	"saltgate/e2e/harness"
	"saltgate/internal/lab"
	"saltgate/internal/salt"
)

// The peers, as the table names them.
const (
	peerSaltAPI = "salt-api"
	peerClient  = "bare client"
	peerHandler = "bare handler"
)

// as returns the gateway with a session of the user.
func (g *gateway) as(b *testing.B, user lab.User) endpoint {
	b.Helper()
	token := g.running.Login(b, user).Token
	return endpoint{g.URL, http.Header{"Authorization": {"Bearer " + token}}}
}

// startSaltAPI runs a real salt-api with its default settings, and logs in as [harness.Admin].
func startSaltAPI(b *testing.B, l *lab.Lab) (endpoint, measure.Process) {
	b.Helper()
	api, err := l.StartSaltAPI(b.Context(), nil)
	harness.Must(b, err)
	e := endpoint{api.URL, http.Header{"Content-Type": {"application/json"}}}
	reply, err := e.caller(b, http.MethodPost, "/login", harness.LoginBody(harness.Admin)).call(http.StatusOK)
	harness.Must(b, err)
	session, err := returned[struct{ Token string }](reply)
	harness.Must(b, err)
	e.header.Set("X-Auth-Token", session.Token)
	return e, measure.Process(api.PID)
}

// returned reads the one item under "return" in a reply of salt-api.
func returned[T any](reply []byte) (item T, err error) {
	var all struct{ Return []T }
	if json.Unmarshal(reply, &all) != nil || len(all.Return) != 1 {
		return item, fmt.Errorf("salt-api answered %.500s", reply)
	}
	return all.Return[0], nil
}

// startBareHandler runs bench/bare, serving body.
func startBareHandler(b *testing.B, body []byte) (endpoint, server) {
	b.Helper()
	s := startBareServer(b)
	e := endpoint{s.URL, http.Header{}}
	_, err := e.caller(b, http.MethodPut, "/body", string(body)).call(http.StatusOK)
	harness.Must(b, err)
	return e, s
}

// bareClient speaks straight to the master, which is the limit for any gateway.
type bareClient struct {
	*salt.Master
	credentials salt.Credentials
}

// newBareClient logs in as [harness.Admin]. It gets no events until it listens.
func newBareClient(b *testing.B, l *lab.Lab) bareClient {
	b.Helper()
	config, err := salt.LoadConfig(l.ConfigDir())
	harness.Must(b, err)
	master := salt.New(config, nil)
	b.Cleanup(master.Close)
	token, err := master.Login(b.Context(), "file", harness.Admin.Name, harness.Admin.Password)
	harness.Must(b, err)
	return bareClient{master, salt.Credentials{Token: token.Token, User: token.Name}}
}

// submit publishes a job, and returns its jid.
func (c bareClient) submit(ctx context.Context, minion, function string) (string, error) {
	published, err := c.Publish(ctx, salt.Publication{Credentials: c.credentials, Target: minion, Function: function})
	return published.JID, err
}

// listen returns once it is connected to the bus. handle must not block.
func (c bareClient) listen(b *testing.B, handle func(salt.Event)) {
	b.Helper()
	var running sync.WaitGroup
	b.Cleanup(running.Wait)
	running.Go(func() { c.Run(b.Context(), listener{b, handle}) })
	harness.Eventually(b, "the bare client is connected to the bus", func() bool { return c.Health().BusConnected })
}

type listener struct {
	b      *testing.B
	handle func(salt.Event)
}

func (l listener) Event(e salt.Event)         { l.handle(e) }
func (listener) Connected()                   {}
func (l listener) Disconnected(reason string) { l.FrameSkipped(reason) }
func (l listener) FrameSkipped(reason string) { l.b.Errorf("the bare client lost events: %s", reason) }
