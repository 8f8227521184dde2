package chat

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/reactor"
	"saltgate/internal/features/webhook"
)

// testHookDuringOutage stops the master, so it must have the lab to itself.
func testHookDuringOutage(t *testing.T, s *sharedLab) {
	g := harness.StartGateway(t, s.Lab, fmt.Sprintf(hookConfig, hookSecret, receiverSecret, newReceiver(t).address))
	sender, admin := g.Anonymous(t), g.Login(t, harness.Admin)
	push := func(status int) webhook.Receipt {
		return hookReceipt(hookFromGitHub(sender, hookSecret, "push", "delivery-77d0", `{"ref": "during the restart"}`), status)
	}
	harness.Must(t, s.StopMaster(t.Context(), syscall.SIGKILL))
	g.AwaitReady(t, false)
	if receipt := push(http.StatusAccepted); receipt.Outcome != webhook.Queued || receipt.ExpiresAt.IsZero() {
		t.Errorf("the receipt is %+v", receipt)
	}
	g.Kill()
	harness.Must(t, s.StartMaster(t.Context()))
	g.Start(t)

	var trail paging.Page[audit.Entry]
	harness.Eventually(t, "the event is fired", func() bool {
		admin.Get("/v1/audit?action=event.fire&credential=hook:app").Want(http.StatusOK).Into(&trail)
		return len(trail.Items) > 0
	})
	reaction := trail.Items[0].Subject
	hookOutcome(t, admin, reaction, "delivery-77d0")
	if again := push(http.StatusOK); again.Outcome != webhook.Fired || again.Reaction != reaction {
		t.Errorf("a retry got %+v", again)
	}
	var reactions paging.Page[reactor.Reaction]
	admin.Get("/v1/reactions?tag=saltgate/user/hook/*").Into(&reactions)
	if len(reactions.Items) != 1 {
		t.Errorf("the reactions are %s", harness.Show(reactions))
	}
}
