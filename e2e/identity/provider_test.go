package identity

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"

	"saltgate/e2e/harness"
)

const (
	clientSecret     = "client-secret-41d0c7"
	providerPassword = "provider-Pw-9a3e"
	scriptCallback   = "/script/callback"
)

// provider is the server of the certified library zitadel/oidc. It answers 503 until it is opened.
type provider struct {
	*httptest.Server
	handler atomic.Pointer[http.Handler]
}

// directory adds groups to the library's example store. The dashboard's client gets them and the
// address from UserInfo only, and the scripts' clients in the ID token.
type directory struct {
	*storage.Storage
	groups map[string][]string
}

func (d directory) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	info.AppendClaims("groups", d.groups[subject])
	return d.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
}

func (d directory) SetUserinfoFromRequest(ctx context.Context, info *oidc.UserInfo, token op.IDTokenRequest, scopes []string) error {
	if token.GetClientID() != "saltgate" {
		scopes = append(scopes, oidc.ScopeEmail)
		info.AppendClaims("groups", d.groups[token.GetSubject()])
	}
	return d.Storage.SetUserinfoFromRequest(ctx, info, token, scopes)
}

func startProvider(t *testing.T) *provider {
	p := new(provider)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := p.handler.Load(); handler != nil {
			(*handler).ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) open(t *testing.T, callbacks ...string) {
	users, groups := map[string]*storage.User{}, map[string][]string{}
	for address, memberOf := range map[string][]string{
		ada: {"web"}, "unverified@example.com": {"web"}, "nobody@example.com": {"sales"}, "patterns@example.com": {"w*", ".*", "web%"},
		"b.ss@example.com": nil, "*@example.com": nil,
	} {
		groups[address] = memberOf
		users[address] = &storage.User{ID: address, Username: address, Password: providerPassword, Email: address, EmailVerified: !strings.HasPrefix(address, "unverified")}
	}
	text, err := json.Marshal(users)
	harness.Must(t, err)
	file := filepath.Join(t.TempDir(), "users.json")
	harness.Must(t, os.WriteFile(file, text, 0o600))
	store, err := storage.StoreFromFile(file)
	harness.Must(t, err)
	clients := map[string]*storage.Client{"saltgate": storage.WebClient("saltgate", clientSecret, callbacks...)}
	for _, id := range []string{"script", "other"} {
		clients[id] = storage.WebClient(id, clientSecret, p.URL+scriptCallback)
	}
	var handler http.Handler = exampleop.SetupServer(p.URL, directory{storage.NewStorageWithClients(store, clients), groups}, slog.New(slog.DiscardHandler), false)
	p.handler.Store(&handler)
}

// browser keeps cookies, and follows redirects until one leads to a callback or to the dashboard.
type browser struct {
	t      *testing.T
	client *http.Client
}

func newBrowser(t *testing.T) browser {
	jar, err := cookiejar.New(nil)
	harness.Must(t, err)
	return browser{t, &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if path := next.URL.Path; path == "/sso/callback" || path == scriptCallback || strings.HasPrefix(path, "/ui/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

type page struct {
	status        int
	url, location *url.URL
}

func (b browser) visit(method, address string, form url.Values) page {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(form.Encode()))
	harness.Must(b.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	harness.Must(b.t, err)
	defer response.Body.Close()
	location, _ := response.Location()
	return page{response.StatusCode, response.Request.URL, location}
}

// authorize fills in the provider's form, and returns the callback that the browser is sent to.
func (b browser) authorize(start, user string) *url.URL {
	b.t.Helper()
	form := b.visit(http.MethodGet, start, nil)
	sent := b.visit(http.MethodPost, form.url.String(), url.Values{"id": {form.url.Query().Get("authRequestID")}, "username": {user}, "password": {providerPassword}})
	if sent.location == nil {
		b.t.Fatalf("the login at %s ended with %d", form.url, sent.status)
	}
	return sent.location
}

// jwt gets an ID token as a script would.
func (p *provider) jwt(t *testing.T, client, user string) string {
	t.Helper()
	script := oauth2.Config{
		ClientID: client, ClientSecret: clientSecret, RedirectURL: p.URL + scriptCallback, Scopes: []string{"openid"},
		Endpoint: oauth2.Endpoint{AuthURL: p.URL + "/auth", TokenURL: p.URL + "/oauth/token"},
	}
	tokens, err := script.Exchange(t.Context(), newBrowser(t).authorize(script.AuthCodeURL("s"), user).Query().Get("code"))
	harness.Must(t, err)
	return tokens.Extra("id_token").(string)
}
