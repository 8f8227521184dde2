package chat

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

func (w *chatWorld) testOffboarding(t *testing.T) {
	const path, leaver = "/v1/offboardings", `{"user": "file:operator"}`
	admin, session, anonymous := w.admin(t), w.gateway.Login(t, operator), w.gateway.Anonymous(t)
	var key struct{ ID, Token string }
	session.Post("/v1/keys", `{"name": "theirs"}`).Want(http.StatusCreated).Into(&key)
	var ticket struct{ Ticket string }
	session.Post("/v1/tickets", "").Into(&ticket)
	var saltAPI struct{ Return []struct{ Token string } }
	loginAsSaltAPI := func() harness.Reply {
		body := `{"username": "operator", "password": "` + operator.Password + `", "eauth": "file"}`
		return w.gateway.Undescribed(t).Post("/login", body, "Content-Type", "application/json")
	}
	loginAsSaltAPI().Want(http.StatusOK).Into(&saltAPI)
	holders := []*harness.Client{session, w.gateway.WithToken(t, key.Token), w.gateway.WithToken(t, saltAPI.Return[0].Token)}
	var streams []*harness.Stream
	for _, holder := range holders {
		streams = append(streams, holder.Stream("/v1/events?type=gap"))
	}
	held := w.inSlack(t, asOperator, "", "web1 test.fib 12").want(t, "Awaiting approval").job()
	othersHeld := admin.Submit(`{"target": "web1", "function": "test.fib", "args": [13]}`)
	journal := harness.NewJournal(t)
	rollout := holders[1].Submit(journal.Job([]string{"db1", "web1"}, "*", `,"rollout":{"batch":1}`))
	journal.AwaitStart(t, "db1")

	w.gateway.Login(t, harness.Limited).Post(path, leaver).Problem(http.StatusForbidden, "forbidden")
	admin.Post(path, `{"user": "file:operatro"}`).Problem(http.StatusNotFound, "user_not_found")
	admin.Post(path, `{"user": "operator"}`).Problem(http.StatusBadRequest, "invalid_request")
	admin.Post(path, `{"user": "file:admin"}`).Problem(http.StatusBadRequest, "invalid_request")
	var ended struct {
		Sessions     int
		Keys, Jobs   []string
		ChatAccounts []string `json:"chat_accounts"`
	}
	admin.Post(path, leaver).Want(http.StatusOK).Into(&ended)
	// Earlier tests on this gateway have logged the user in too.
	if ended.Sessions < 2 || !slices.Equal(ended.Keys, []string{key.ID}) || len(ended.ChatAccounts) != 2 ||
		!slices.Equal(ended.Jobs, []string{held, rollout.ID}) {
		t.Errorf("it ended %+v", ended)
	}
	for _, stream := range streams {
		for open := true; open; {
			_, open = stream.Next()
		}
	}
	anonymous.Get("/v1/events?ticket="+ticket.Ticket).Problem(http.StatusUnauthorized, "token_revoked")
	withdrawn := admin.Wait(held)
	harness.WantError(t, withdrawn.Error, diagnose.CredentialsExpired, "admin offboarded")
	if withdrawn.Approval.Status != jobs.ApprovalWithdrawn || admin.Job(othersHeld.ID).Phase != jobs.PhaseAwaitingApproval {
		t.Errorf("the jobs that waited are %s and %s", harness.Show(withdrawn), harness.Show(admin.Job(othersHeld.ID)))
	}
	journal.Release(t)
	if job := admin.Wait(rollout.ID); job.Counts.Succeeded != 1 || job.Counts.Skipped != 1 || job.Status == diagnose.Succeeded {
		t.Errorf("the rollout is %s", harness.Show(job))
	}
	journal.WantOnce(t, "db1")

	w.gateway.Kill()
	w.gateway.Start(t)
	anonymous.Post("/v1/login", harness.LoginBody(operator)).Problem(http.StatusForbidden, "forbidden")
	loginAsSaltAPI().Want(http.StatusUnauthorized)
	w.inSlack(t, asOperator, "", "web1 test.ping").want(t, "Not done", "offboarded")
	admin.Post(path, leaver).Want(http.StatusOK)
	var listed struct{ Items []struct{ User string } }
	admin.Get(path).Want(http.StatusOK).Into(&listed)
	entries := w.trail(t, "action=user.offboard&subject=file:operator")
	if len(listed.Items) != 1 || len(entries) != 2 || entries[1].User != "file:admin" ||
		entries[1].Detail != fmt.Sprintf("file:operator: %d sessions, 1 keys, 2 chat accounts, 2 waiting jobs", ended.Sessions) {
		t.Errorf("the list has %+v, and the audit trail %+v", listed.Items, entries)
	}

	admin.Do(http.MethodDelete, path+"/file:operator", "").Want(http.StatusNoContent)
	admin.Do(http.MethodDelete, path+"/file:operator", "").Problem(http.StatusNotFound, "user_not_found")
	w.gateway.Login(t, operator)
	w.inSlack(t, asOperator, "", "whoami").want(t, "file:operator")
	for _, holder := range holders {
		holder.Get("/v1/me").Want(http.StatusUnauthorized)
	}
}
