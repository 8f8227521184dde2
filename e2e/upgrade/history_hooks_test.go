package upgrade

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
)

func startStandIn(t *testing.T) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func sign(text string) string {
	mac := hmac.New(sha256.New, []byte(sharedSecret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func (h *history) addWebhooks(t *testing.T) {
	const push, delivered = `{"ref":"refs/heads/main"}`, "/v1/webhooks/deliveries?type=job.ended&status=delivered"
	h.gateway.Anonymous(t).Post("/v1/hooks/app", push, "Content-Type", "application/json",
		"X-GitHub-Event", "push", "X-GitHub-Delivery", "first", "X-Hub-Signature-256", "sha256="+sign(push)).Want(http.StatusAccepted)
	var page struct{ Items []struct{ ID string } }
	harness.Eventually(t, "a webhook is delivered", func() bool {
		h.admin.Get(delivered).Want(http.StatusOK).Into(&page)
		return len(page.Items) > 0
	})
	h.lists = append(h.lists, delivered)
	h.reads = append(h.reads, "/v1/webhooks/deliveries/"+page.Items[0].ID)
}

// chatSettings stay out of the fixture. Its follow would be answered at an address that is no longer the test's.
func chatSettings(t *testing.T) string {
	secret := filepath.Join(t.TempDir(), "secret")
	save(t, secret, []byte(sharedSecret))
	return fmt.Sprintf(`chat:
  url: http://localhost
  users: [{user: "file:admin", slack: T0000TEST/U0000TEST}]
  slack: {signing_secret_file: %q, hooks_url: "http://STAND_IN/", api_url: "http://STAND_IN/"}
`, secret)
}

// addChat starts a job that awaits approval, and so stays followed.
func (h *history) addChat(t *testing.T) {
	now, command := fmt.Sprint(time.Now().Unix()), url.Values{
		"command": {"/salt"}, "text": {"web1 test.fib 7"}, "team_id": {"T0000TEST"}, "user_id": {"U0000TEST"}, "channel_id": {"C0000TEST"},
		"trigger_id": {"1.2.first"}, "response_url": {"http://" + h.standIn + "/commands/first"},
	}.Encode()
	h.gateway.Anonymous(t).Post("/v1/chat/slack", command, "Content-Type", "application/x-www-form-urlencoded",
		"X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+sign("v0:"+now+":"+command)).Want(http.StatusOK)
	harness.Eventually(t, "the command is a job", func() bool { return len(h.admin.List("origin=chat")) > 0 })
	h.lists = append(h.lists, "/v1/jobs?origin=chat")
}

func (h *history) addOffboarding(*testing.T) {
	h.admin.Post("/v1/offboardings", `{"user": "file:leaver"}`).Want(http.StatusOK)
	h.reads = append(h.reads, "/v1/offboardings")
}

// addWaitingHook comes last, since it stops the master.
func (h *history) addWaitingHook(t *testing.T) {
	const push = `{"ref":"refs/heads/later"}`
	harness.Must(t, h.lab.StopMaster(t.Context(), syscall.SIGKILL))
	h.gateway.AwaitReady(t, false)
	h.gateway.Anonymous(t).Post("/v1/hooks/app", push, "Content-Type", "application/json",
		"X-GitHub-Event", "push", "X-GitHub-Delivery", "second", "X-Hub-Signature-256", "sha256="+sign(push)).Want(http.StatusAccepted)
}
