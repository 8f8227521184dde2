package identity

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/gorilla/websocket"

	"saltgate/auth"
	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/base/seal"
	"saltgate/internal/features/audit"
	"saltgate/internal/salt"
)

func (w *world) newKey(t *testing.T, g *harness.Gateway, owner *harness.Client, body string) (*harness.Client, string) {
	t.Helper()
	var key struct{ ID, Token string }
	owner.Post("/v1/keys", body).Want(http.StatusCreated).Into(&key)
	w.secrets = append(w.secrets, key.Token[strings.LastIndex(key.Token, "_")+1:])
	return g.WithToken(t, key.Token), key.ID
}

func keyIDs(c *harness.Client) (ids []string) {
	cursor := ""
	for {
		var page paging.Page[auth.Key]
		c.Get("/v1/keys?limit=1" + cursor).Want(http.StatusOK).Into(&page)
		for _, key := range page.Items {
			ids = append(ids, key.ID)
		}
		if page.Next == nil {
			return ids
		}
		cursor = "&cursor=" + *page.Next
	}
}

func (w *world) testKey(t *testing.T) {
	admin, tester := w.gateway.Login(t, harness.Admin), w.gateway.Login(t, harness.Limited)
	_, admins := w.newKey(t, w.gateway, admin, `{"name": "root"}`)
	key, id := w.newKey(t, w.gateway, tester, `{"name": "ci", "expires_in": "1d", "scope": null}`)
	w.wantRunsAs(t, key, "tester")
	w.wantMasterRefuses(t, key, whoami)
	key.Post("/v1/keys", `{"name": "child"}`).Problem(http.StatusForbidden, "forbidden")
	w.gateway.WithToken(t, key.Token+"A").Get("/v1/me").Problem(http.StatusUnauthorized, "token_invalid")

	if got := [][]string{keyIDs(tester), keyIDs(admin)}; !cmp.Equal(got, [][]string{{id}, {id, admins}}) {
		t.Errorf("the owner and the admin list %v", got)
	}
	tester.Do(http.MethodDelete, "/v1/keys/"+admins, "").Problem(http.StatusNotFound, "key_not_found")
	w.gateway.Login(t, greedy).Post("/v1/keys", `{"name": "more"}`).Problem(http.StatusConflict, "not_set_up")
	for _, fields := range []string{
		`"scope": {}`, `"scope": {"functions": []}`, `"scope": {"targets": null, "functions": ["a"]}`, `"scope": {"target": ["a"]}`,
		`"scope": {"targets": ["N@none"]}`, `"scope": "web*"`, `"expires_in": "400d"`, `"expires_in": 0`,
	} {
		tester.Post("/v1/keys", `{"name": "bad", `+fields+`}`).Problem(http.StatusBadRequest, "invalid_request")
	}
}

func (w *world) testScope(t *testing.T) {
	admin := w.gateway.Login(t, harness.Admin)
	hidden := admin.Run(`{"target": "db1", "function": "test.ping"}`)
	key, id := w.newKey(t, w.gateway, admin, `{"name": "web", "scope": {"functions": ["test.ping"], "targets": ["web*"]}}`)
	w.wantRunsAs(t, key, "admin")
	published := strings.Count(w.lab.Logs("master"), "User admin Published")
	for _, body := range []string{
		whoami, `{"target": "db1", "function": "test.ping"}`, `{"target": "*", "function": "test.ping"}`,
		`{"target": "web1 or db1", "target_type": "compound", "function": "test.ping"}`,
		`{"client": "runner", "function": "salt.cmd", "args": ["test.ping"]}`, `{"client": "wheel", "function": "key.list_all"}`,
	} {
		key.Post("/v1/jobs", body).Problem(http.StatusForbidden, "forbidden")
	}
	key.Post("/v1/companion/sync", `{"target": "web1"}`).Problem(http.StatusForbidden, "forbidden")
	key.Post("/v1/events", `{"tag": "saltgate/user/x"}`).Problem(http.StatusForbidden, "forbidden")
	key.Get("/v1/jobs/"+hidden.ID).Problem(http.StatusNotFound, "job_not_found")
	key.Post("/v1/jobs/"+hidden.ID+"/rerun", "").Problem(http.StatusNotFound, "job_not_found")
	key.Get("/v1/minions/db1").Problem(http.StatusNotFound, "minion_not_found")
	if now := strings.Count(w.lab.Logs("master"), "User admin Published"); now != published {
		t.Errorf("the refused requests published %d jobs", now-published)
	}
	entries := trail(key, "")
	ofAnother := func(e audit.Entry) bool { return e.Credential != id }
	if len(entries) == 0 || slices.ContainsFunc(entries, ofAnother) || !slices.Equal(keyIDs(key), []string{id}) {
		t.Errorf("the key sees the keys %v and the entries %+v", keyIDs(key), entries)
	}
}

func (w *world) dial(t *testing.T, c *harness.Client) *websocket.Conn {
	t.Helper()
	socket, response, err := websocket.DefaultDialer.DialContext(t.Context(), "ws"+w.gateway.URL[4:]+"/v1/ws",
		http.Header{"Authorization": {"Bearer " + c.Token}})
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = response.Body.Close(), socket.Close() })
	harness.Must(t, socket.SetReadDeadline(time.Now().Add(harness.Timeout)))
	return socket
}

// ask sends a message, and returns the type of its answer.
func ask(t *testing.T, socket *websocket.Conn, message string) string {
	t.Helper()
	harness.Must(t, socket.WriteMessage(websocket.TextMessage, []byte(message)))
	var frame struct{ Type string }
	for frame.Type != "reply" && frame.Type != "error" {
		harness.Must(t, socket.ReadJSON(&frame))
	}
	return frame.Type
}

func (w *world) testRevoke(t *testing.T) {
	key, id := w.newKey(t, w.gateway, w.gateway.Login(t, harness.Limited), `{"name": "leaked", "scope": {"functions": ["test.*"]}}`)
	stream, socket := key.Stream("/v1/events"), w.dial(t, key)
	if answer := ask(t, socket, `{"op": "submit", "ref": 1, "job": `+ping+`}`); answer != "reply" {
		t.Fatalf("a submit on the socket got an %s", answer)
	}
	admin := w.gateway.Login(t, harness.Admin)
	admin.Do(http.MethodDelete, "/v1/keys/"+id, "").Want(http.StatusNoContent)

	if closed := stream.Await("stream.closed"); !strings.Contains(string(closed.Data), "token_revoked") {
		t.Errorf("the stream ended with %s", closed.Data)
	}
	var err error
	for err == nil {
		_, _, err = socket.ReadMessage()
	}
	if !strings.Contains(err.Error(), "token_revoked") {
		t.Errorf("the socket ended with %v", err)
	}
	key.Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
	if last := trail(admin, "credential="+id)[0]; last.Code != "token_revoked" || last.User != "file:tester" {
		t.Errorf("the use of the revoked key was recorded as %+v", last)
	}
}

func (w *world) testPatternName(t *testing.T) {
	w.gateway.Login(t, opsLead).Run(whoami)
	login := func(eauth, name, password string) harness.Reply {
		return w.shared.Anonymous(t).Post("/v1/login", fmt.Sprintf(`{"eauth": %q, "username": %q, "password": %q}`, eauth, name, password))
	}
	login("file", imposter.Name, imposter.Password).Problem(http.StatusForbidden, "forbidden")
	login("sharedsecret", "greedy", sharedSecret).Problem(http.StatusBadRequest, "invalid_request")
	login("saltgate_file", "admin", "a claim").Problem(http.StatusBadRequest, "invalid_request")
}

func (w *world) testModule(keyFile string) func(*testing.T) {
	return func(t *testing.T) {
		key, err := seal.Open(keyFile)
		harness.Must(t, err)
		config, err := salt.LoadConfig(w.lab.ConfigDir())
		harness.Must(t, err)
		master := salt.New(config, slog.New(slog.DiscardHandler))
		defer master.Close()
		claim := func(purpose, section, name string, life time.Duration) string {
			claims := jwt.MapClaims{"aud": section, "sub": name, "groups": []string{"web"}, "exp": time.Now().Add(life).Unix()}
			signed, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(ed25519.NewKeyFromSeed(key.Derive(purpose)))
			harness.Must(t, err)
			return signed
		}
		const ours, life = "eauth claim", 50 * time.Second
		token, err := master.Login(t.Context(), "saltgate_sso", ada, claim(ours, "saltgate_sso", ada, life))
		if err != nil || token.Name != ada || !slices.Equal(token.Groups, []string{"web"}) {
			t.Fatalf("a good claim gave %s in %v, %v", token.Name, token.Groups, err)
		}
		var tries sync.WaitGroup
		for fault, password := range map[string]string{
			"another name":    claim(ours, "saltgate_sso", "boss@example.com", life),
			"another section": claim(ours, "saltgate_file", ada, life),
			"another signer":  claim("other", "saltgate_sso", ada, life),
			"a past expiry":   claim(ours, "saltgate_sso", ada, -time.Second),
			"a long life":     claim(ours, "saltgate_sso", ada, time.Hour),
			"no form at all":  "",
		} {
			tries.Go(func() {
				if _, err := master.Login(t.Context(), "saltgate_sso", ada, password); !errors.Is(err, salt.ErrAuthentication) {
					t.Errorf("a claim with %s gave %v", fault, err)
				}
			})
		}
		tries.Wait()
	}
}

func (w *world) testSharedSecret(t *testing.T) {
	key, _ := w.newKey(t, w.shared, w.shared.Login(t, harness.Limited), `{"name": "ci"}`)
	w.wantRunsAs(t, key, "tester")
	w.wantMasterRefuses(t, key, whoami)
	w.shared.Login(t, greedy).Post("/v1/keys", `{"name": "more"}`).Problem(http.StatusConflict, "not_set_up")
	w.wantRunsAs(t, w.signOn(t, w.shared, ada), ada)
}

func (w *world) testAudit(t *testing.T) {
	const mistyped = "a-password-in-the-name-field"
	w.secrets = append(w.secrets, mistyped)
	since := "since=" + time.Now().UTC().Format(time.RFC3339Nano)
	for _, name := range []string{mistyped, "tester"} {
		w.gateway.Anonymous(t).Post("/v1/login", fmt.Sprintf(`{"username": %q, "password": "wrong", "eauth": "file"}`, name)).
			Want(http.StatusUnauthorized)
	}
	tester, admin := w.gateway.Login(t, harness.Limited), w.gateway.Login(t, harness.Admin)
	job := tester.Run(ping)
	tester.Post("/v1/jobs/"+job.ID+"/rerun?wait=true", "").Want(http.StatusOK)
	tester.Post("/v1/jobs", whoami).Want(http.StatusForbidden)
	admin.Post("/v1/jobs/"+job.ID+"/approve", "").Want(http.StatusConflict)
	admin.Post("/v1/events", `{"tag": "saltgate/user/deploy"}`).Want(http.StatusAccepted)
	socket := w.dial(t, tester)
	ask(t, socket, `{"op": "submit", "ref": 1, "job": `+whoami+`}`)
	ask(t, socket, `{"op": "cancel", "ref": 2, "job": "`+job.ID+`"}`)
	_, id := w.newKey(t, w.gateway, tester, `{"name": "short"}`)
	tester.Do(http.MethodDelete, "/v1/keys/"+id, "").Want(http.StatusNoContent)

	lines := func(c *harness.Client, query string) (all []string) {
		for _, e := range slices.Backward(trail(c, since+query)) {
			all = append(all, strings.Join(strings.Fields(strings.Join([]string{e.User, e.Action, e.Outcome, e.Code, e.Detail}, " ")), " "))
		}
		return all
	}
	want := []string{
		"login refused login_failed",
		"file:tester login refused login_failed",
		"file:tester login ok",
		"file:admin login ok",
		"file:tester job.submit ok test.ping on web1",
		"file:tester job.rerun ok rerun of " + job.ID,
		"file:tester job.submit refused forbidden cmd.run on web1",
		"file:admin job.approve refused not_awaiting_approval",
		"file:admin event.fire ok saltgate/user/deploy",
		"file:tester job.submit refused forbidden cmd.run on web1",
		"file:tester job.cancel refused job_ended",
		"file:tester key.create ok short, of file:tester",
		"file:tester key.revoke ok short, of file:tester",
	}
	if diff := cmp.Diff(want, lines(admin, "")); diff != "" {
		t.Errorf("the admin's view (-want +got):\n%s", diff)
	}
	want = slices.DeleteFunc(want, func(line string) bool { return !strings.HasPrefix(line, "file:tester") })
	if diff := cmp.Diff(want, lines(tester, "")); diff != "" || lines(tester, "&user=file:admin") != nil {
		t.Errorf("the user sees another's entries, or not their own (-want +got):\n%s", diff)
	}
	var first paging.Page[audit.Entry]
	admin.Get("/v1/audit?action=login&outcome=ok&limit=1&" + since).Into(&first)
	if rest := lines(admin, "&action=login&outcome=ok&cursor="+*first.Next); !slices.Equal(rest, []string{"file:tester login ok"}) {
		t.Errorf("the second page is %q", rest)
	}
}
