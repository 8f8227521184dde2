package identity

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"saltgate/e2e/harness"
)

// signOn logs a browser in, and returns a client with the token in its cookie.
func (w *world) signOn(t *testing.T, g *harness.Gateway, user string) *harness.Client {
	t.Helper()
	b := newBrowser(t)
	callback := b.authorize(g.URL+"/v1/sso/login?next=/ui/jobs%3Fstatus%3Dfailed", user)
	back := b.visit(http.MethodGet, callback.String()+"&session_state=x", nil)
	if back.status != http.StatusSeeOther || back.location.String() != g.URL+"/ui/jobs?status=failed" {
		t.Fatalf("the callback gave %d to %v", back.status, back.location)
	}
	if again := b.visit(http.MethodGet, callback.String(), nil); again.status != http.StatusUnauthorized {
		t.Errorf("the callback gave %d the second time", again.status)
	}
	cookies := b.client.Jar.Cookies(back.location)
	if me := b.visit(http.MethodGet, g.URL+"/v1/me", nil); me.status != http.StatusOK || len(cookies) != 1 {
		t.Fatalf("/v1/me gave %d, with %d cookies", me.status, len(cookies))
	}
	return g.WithToken(t, cookies[0].Value)
}

func (w *world) testSignOn(t *testing.T) {
	if body := w.gateway.Anonymous(t).Get("/v1/sso").Body; body != `{"enabled":true,"name":"Example ID"}`+"\n" {
		t.Errorf("GET /v1/sso = %s", body)
	}
	user := w.signOn(t, w.gateway, ada)
	w.wantRunsAs(t, user, ada)
	w.wantMasterRefuses(t, user, whoami)
	w.wantMasterRefuses(t, user, `{"target": "db1", "function": "test.ping"}`)

	key, _ := w.newKey(t, w.gateway, user, `{"name": "by group"}`)
	user.Post("/v1/logout", "").Want(http.StatusNoContent)
	user.Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
	w.wantRunsAs(t, key, ada)
}

func (w *world) testRefusedSignOn(t *testing.T) {
	start := w.gateway.URL + "/v1/sso/login"
	for user, want := range map[string]int{
		"unverified@example.com": http.StatusUnauthorized,
		"*@example.com":          http.StatusUnauthorized,
		"nobody@example.com":     http.StatusForbidden,
		"patterns@example.com":   http.StatusForbidden,
		"b.ss@example.com":       http.StatusForbidden, // as a pattern, it matches boss@example.com
	} {
		b := newBrowser(t)
		if got := b.visit(http.MethodGet, b.authorize(start, user).String(), nil).status; got != want {
			t.Errorf("%s got %d, want %d", user, got, want)
		}
	}

	own, other := newBrowser(t), newBrowser(t)
	owns, others := own.authorize(start, ada), other.authorize(start, ada)
	if got := own.visit(http.MethodGet, others.String(), nil).status; got != http.StatusUnauthorized {
		t.Errorf("another browser's callback got %d", got)
	}
	owns.RawQuery = url.Values{"state": owns.Query()["state"], "code": others.Query()["code"]}.Encode()
	if got := own.visit(http.MethodGet, owns.String(), nil).status; got != http.StatusUnauthorized {
		t.Errorf("another login's code got %d", got)
	}
	for _, next := range []string{
		"https://example.invalid/ui/", "//example.invalid/", `/ui/..\..\/example.invalid`, "/ui/..//example.invalid",
		"/v1/me",
	} {
		w.gateway.Anonymous(t).Get("/v1/sso/login?next="+url.QueryEscape(next)).Problem(http.StatusBadRequest, "invalid_parameter")
	}
}

func (w *world) testBearer(t *testing.T) {
	script := w.gateway.WithToken(t, w.jwt(t, "script", ada))
	w.wantRunsAs(t, script, ada)
	w.wantMasterRefuses(t, script, whoami)
	script.Post("/v1/keys", `{"name": "for ever"}`).Problem(http.StatusForbidden, "forbidden")
	for _, token := range []string{w.jwt(t, "other", ada), w.jwt(t, "script", "unverified@example.com"), script.Token + "AAAA"} {
		w.gateway.WithToken(t, token).Get("/v1/me").Problem(http.StatusUnauthorized, "token_invalid")
	}
}

func (w *world) testAddresses(t *testing.T) {
	b := newBrowser(t)
	if got := b.visit(http.MethodGet, b.authorize(w.gateway.URL+"/v1/sso/login", far).String(), nil).status; got != http.StatusUnauthorized {
		t.Errorf("the sign-on got %d", got)
	}
	reply := w.gateway.WithToken(t, w.jwt(t, "script", far)).Get("/v1/me").Problem(http.StatusUnauthorized, "token_invalid")
	if !strings.Contains(reply.Body, "api_acl") {
		t.Errorf("the JWT got %s", reply.Body)
	}
}

func (w *world) testOffboarded(t *testing.T) {
	session, script := w.signOn(t, w.gateway, leaver), w.gateway.WithToken(t, w.jwt(t, "script", leaver))
	script.Get("/v1/me").Want(http.StatusOK)
	w.gateway.Login(t, harness.Admin).Post("/v1/offboardings", `{"user": "sso:`+leaver+`"}`).Want(http.StatusOK)
	session.Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
	script.Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
	w.gateway.Kill()
	w.gateway.Start(t)
	script.Get("/v1/me").Problem(http.StatusForbidden, "forbidden") // the JWT itself is still valid
	b := newBrowser(t)
	if got := b.visit(http.MethodGet, b.authorize(w.gateway.URL+"/v1/sso/login", leaver).String(), nil).status; got != http.StatusForbidden {
		t.Errorf("a new sign-on got %d", got)
	}
}
