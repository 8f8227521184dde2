package cluster_test

import (
	"net/http"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/paging"
	"saltgate/internal/features/audit"
	"saltgate/internal/features/reactor"
	"saltgate/internal/features/webhook"
)

const (
	hookSecret  = "hook-Pw-6b1f09c4e7a2"
	inboundHook = `{name: app, scheme: gitlab, secret: ` + hookSecret + `, user: "file:admin"}`
)

// testQueuedHook has one leader store a request, and the next fire it.
func testQueuedHook(t *testing.T, w *world) {
	push := func(status int) (receipt webhook.Receipt) {
		w.Follower(t).Anonymous(t).Post("/v1/hooks/app", `{"object_kind":"push"}`, "X-Gitlab-Token", hookSecret).Want(status).Into(&receipt)
		return receipt
	}
	w.Connectors["east"].Stop(t)
	if receipt := push(http.StatusAccepted); receipt.Outcome != webhook.Queued {
		t.Fatalf("the receipt is %+v", receipt)
	}
	first := w.Leader(t)
	first.Stop(t)
	w.Connectors["east"].Start(t)
	first.Start(t)
	c := w.admin(t)
	var trail paging.Page[audit.Entry]
	harness.Eventually(t, "the firing is audited", func() bool {
		c.Get("/v1/audit?action=event.fire&credential=hook:app").Want(http.StatusOK).Into(&trail)
		return len(trail.Items) > 0
	})
	again := push(http.StatusOK)
	var reactions paging.Page[reactor.Reaction]
	c.Get("/v1/reactions?tag=saltgate/user/hook/*").Want(http.StatusOK).Into(&reactions)
	if again.Outcome != webhook.Fired || len(reactions.Items) != 1 || reactions.Items[0].ID != again.Reaction {
		t.Errorf("a retry got %+v, and the reactions are %s", again, harness.Show(reactions))
	}
}
