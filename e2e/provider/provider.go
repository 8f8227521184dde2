// Package provider runs a real OpenID Connect provider on loopback, for tests of single sign-on.
package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"saltgate/e2e/harness"
	"saltgate/internal/config"
)

// Every client has the same secret, and every user the same password.
const (
	ClientSecret = "client-secret-41d0c7"
	Password     = "provider-Pw-9a3e"
)

// ScriptCallback is the path at the provider that the clients "script" and "other" come back to.
const ScriptCallback = "/script/callback"

// Provider is the server of the certified library zitadel/oidc. It answers 503 until it is opened.
type Provider struct {
	// URL names the host localhost, so that to a browser it is another site than a gateway.
	URL     string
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

// Start runs a provider until the test ends.
func Start(t *testing.T) *Provider {
	p := new(Provider)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := p.handler.Load(); handler != nil {
			(*handler).ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(server.Close)
	p.URL = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return p
}

// Config returns the section sso for a gateway. It takes the JWTs of the client "script".
func (p *Provider) Config(t *testing.T) string {
	secret := filepath.Join(t.TempDir(), "secret")
	harness.Must(t, os.WriteFile(secret, []byte(ClientSecret+"\n"), 0o600))
	const config = "sso: {issuer: %q, client_id: saltgate, client_secret_file: %q, name: Example ID, audiences: [script]}\n"
	return fmt.Sprintf(config, p.URL, secret)
}

// Open lets users sign on to the gateways. groups has each user's address, which counts as
// verified unless it starts with "unverified".
func (p *Provider) Open(t *testing.T, groups map[string][]string, gateways ...*harness.Gateway) {
	users := map[string]*storage.User{}
	for address := range groups {
		users[address] = &storage.User{
			ID: address, Username: address, Password: Password, Email: address,
			EmailVerified: !strings.HasPrefix(address, "unverified"),
		}
	}
	text, err := json.Marshal(users)
	harness.Must(t, err)
	file := filepath.Join(t.TempDir(), "users.json")
	harness.Must(t, os.WriteFile(file, text, 0o600))
	store, err := storage.StoreFromFile(file)
	harness.Must(t, err)
	var callbacks []string
	for _, g := range gateways {
		callbacks = append(callbacks, g.URL+config.CallbackPath)
	}
	clients := map[string]*storage.Client{"saltgate": storage.WebClient("saltgate", ClientSecret, callbacks...)}
	for _, id := range []string{"script", "other"} {
		clients[id] = storage.WebClient(id, ClientSecret, p.URL+ScriptCallback)
	}
	var handler http.Handler = exampleop.SetupServer(p.URL, directory{storage.NewStorageWithClients(store, clients), groups},
		slog.New(slog.DiscardHandler), false)
	p.handler.Store(&handler)
}
