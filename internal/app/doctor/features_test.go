package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/auth"
	"saltgate/internal/config"
	"saltgate/internal/salt"
)

func masterWith(t *testing.T, text string) (config.Config, *salt.Config) {
	t.Helper()
	cfg := stoppedMaster(t)
	write(t, filepath.Join(cfg.SaltConfig, "master.d", "x.conf"), text)
	master, err := salt.LoadConfig(cfg.SaltConfig)
	must(t, err)
	return cfg, master
}

func TestOnlyTheEauthModuleNeedsTheKeyBeforeTheFirstStart(t *testing.T) {
	cfg, master := masterWith(t, "external_auth: {pam: {a: [.*]}, saltgate_pam: {a: [.*]}, sharedsecret: {a: [.*]}}")
	token := filepath.Join(t.TempDir(), "token")
	write(t, token, "token")
	cfg.Chat.Mattermost = config.Mattermost{URL: "https://chat.example.com", TokenFile: token}
	cfg.Chat.Users = []config.ChatUser{{User: "pam:a", Mattermost: []string{strings.Repeat("a", 26)}}}
	want(t, Report{checkIdentity(t.Context(), cfg, master, true)}, Identity, Failed, "saltgate companion key")
	want(t, Report{checkChat(t.Context(), cfg, master)}, Chat, Failed, "no key at")

	// The checks get as far as the secret, which this master lacks.
	cfg.Identity.Eauth = auth.SharedSecret
	identity := checkIdentity(t.Context(), cfg, master, true)
	want(t, Report{identity}, Identity, Failed, "must hold sharedsecret")
	if strings.Contains(identity.Hint, "companion") {
		t.Errorf("the hint is for the module: %s", identity.Hint)
	}
	if chat := checkChat(t.Context(), cfg, master); strings.Contains(chat.Finding, cfg.KeyPath()) {
		t.Errorf("chat needs the key: %+v", chat)
	}
	if _, err := os.Stat(cfg.KeyPath()); err == nil {
		t.Error("a key was made")
	}
}

func TestWebhooksThatCannotWorkAreNamed(t *testing.T) {
	cfg, _ := masterWith(t, "external_auth: {pam: {ci: [test.ping]}}")
	check := func(status Status, text string) {
		t.Helper()
		want(t, Run(t.Context(), cfg), Webhooks, status, text)
	}
	check(OK, "off")
	secret := "whsec_" + strings.Repeat("abcd", 8)
	cfg.Webhooks.Outbound = []config.Destination{{Name: "out", URL: "https://ci.example.com", Secret: secret, User: "pam:nobody"}}
	cfg.Webhooks.Inbound = []config.Hook{{Name: "in", Scheme: config.SchemeStandard, Secret: secret, User: "pam:ci", Tag: "deploy"}}
	check(Warning, "the destination out gets no events")
	check(Warning, "pam:ci cannot fire under deploy/")

	cfg.Webhooks.Outbound[0].User = "pam:ci"
	cfg.Events.Grants = []config.Grant{{User: "pam:ci", Fire: []string{"deploy/"}}}
	check(OK, "each user has the rights")

	cfg.Webhooks.Outbound[0].Causes = []string{"unreachble"}
	check(Failed, "did you mean unreachable")
}
