package upgrade

import (
	"net/http"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/features/reactor"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

const (
	pingWeb1      = `{"target":"web1","function":"test.ping"}`
	idempotentKey = "sent-before-the-upgrade"
)

// work is what the released binary has stored, and what it said of that.
type work struct {
	gateway *harness.Gateway

	// Tokens.
	admin, limited, loggedOut      string
	fullKey, narrowKey, revokedKey string

	// ended holds the replies about records that will not change, by path.
	ended     map[string]string
	sensitive jobs.Job
	waiting   jobs.Job
	unseen    heldJob // it ends while no gateway runs
	rollout   heldJob // its first minion is done, its second runs, and its third has not been sent it
	verdicts  map[string]verdict
}

// heldJob runs until the test releases it.
type heldJob struct {
	jobs.Job
	harness.Journal
	body string
}

func (w *work) as(t *testing.T, token string) *harness.Client { return w.gateway.WithToken(t, token) }

func leaveWork(t *testing.T, g *harness.Gateway) *work {
	w := &work{gateway: g, ended: map[string]string{}}
	w.leaveCallers(t)
	admin := w.as(t, w.admin)
	sync := admin.Post("/v1/companion/sync?wait=true", `{"target":"`+withCompanion+`"}`)
	harness.WantSuccess(t, sync.Want(http.StatusOK).Job(), "")
	w.verdicts = diagnoseFaults(t, admin)
	w.leaveEndedRecords(t)
	w.leaveOpenJobs(t)
	return w
}

func (w *work) leaveCallers(t *testing.T) {
	admin, leaving := w.gateway.Login(t, harness.Admin), w.gateway.Login(t, harness.Admin)
	leaving.Post("/v1/logout", "").Want(http.StatusNoContent)
	w.admin, w.loggedOut = admin.Token, leaving.Token
	w.limited = w.gateway.Login(t, harness.Limited).Token

	var full, narrow, revoked struct{ ID, Token string }
	admin.Post("/v1/keys", `{"name":"full"}`).Want(http.StatusCreated).Into(&full)
	const narrowScope = `{"name":"narrow","scope":{"functions":["test.ping"],"targets":["web1"]}}`
	admin.Post("/v1/keys", narrowScope).Want(http.StatusCreated).Into(&narrow)
	admin.Post("/v1/keys", `{"name":"revoked"}`).Want(http.StatusCreated).Into(&revoked)
	admin.Do(http.MethodDelete, "/v1/keys/"+revoked.ID, "").Want(http.StatusNoContent)
	w.fullKey, w.narrowKey, w.revokedKey = full.Token, narrow.Token, revoked.Token
}

func (w *work) leaveEndedRecords(t *testing.T) {
	admin := w.as(t, w.admin)
	w.sensitive = admin.Run(`{"target":"web1","function":"hashutil.sha256_digest","args":["test-only"],"sensitive":true}`)
	harness.WantSuccess(t, w.sensitive, "")
	failed := admin.Run(`{"target":"web*","function":"state.apply","args":["failing"],"labels":{"ticket":"OPS-12"}}`)
	harness.WantError(t, harness.Minion(t, failed, "web2").Error, diagnose.StateFailed)
	for _, path := range []string{
		"/v1/jobs/" + w.sensitive.ID,
		"/v1/jobs/" + failed.ID,
		"/v1/jobs/" + failed.ID + "/minions/web2",
		"/v1/jobs?label=ticket=OPS-12",
		"/v1/audit?subject=" + failed.ID,
		"/v1/reactions/" + react(t, admin).ID,
	} {
		w.ended[path] = admin.Get(path).Want(http.StatusOK).Body
	}
}

// react fires an event, which the released engine must trace to its job.
func react(t *testing.T, c *harness.Client) (r reactor.Reaction) {
	t.Helper()
	harness.Eventually(t, "the reactor is traced", func() bool {
		var state reactor.State
		c.Get("/v1/reactor").Want(http.StatusOK).Into(&state)
		return state.Mode == reactor.Traced
	})
	c.Post("/v1/events?wait=true", `{"tag":"fault/local","data":{"n":7}}`).Want(http.StatusOK).Into(&r)
	if r.Certainty != diagnose.Confirmed || len(r.Jobs) != 1 {
		t.Fatalf("want one confirmed job: %s", harness.Show(r))
	}
	harness.WantSuccess(t, r.Jobs[0], `"n=7"`)
	return r
}

func (w *work) leaveOpenJobs(t *testing.T) {
	admin := w.as(t, w.admin)
	w.waiting = admin.Submit(`{"target":"web*","function":"test.fib","args":[5]}`)

	w.unseen.Journal = harness.NewJournal(t)
	w.unseen.body = w.unseen.Journal.Job([]string{"web2"}, "*", "")
	w.unseen.Job = admin.Started(w.submitUnseen(t).Want(http.StatusAccepted).Job())

	// Its later batches need the key's sealed credentials.
	w.rollout.Journal = harness.NewJournal(t)
	w.rollout.body = w.rollout.Journal.Job(allMinions, "web1", `,"rollout":{"batch":1}`)
	id := w.as(t, w.fullKey).Submit(w.rollout.body).ID
	w.rollout.Job = admin.Until(id, func(j jobs.Job) bool { return j.Counts.Succeeded == 1 && j.Counts.Running == 1 })
	w.rollout.AwaitStart(t, "web1")
}

func (w *work) submitUnseen(t *testing.T) harness.Reply {
	return w.as(t, w.admin).Post("/v1/jobs", w.unseen.body, "Idempotency-Key", idempotentKey)
}

func (w *work) endUnseenJob(t *testing.T) {
	w.unseen.Release(t)
	harness.AwaitProcessGone(t, *w.unseen.JID)
}

// continueAll runs once the gateway has been upgraded.
func (w *work) continueAll(t *testing.T) {
	t.Run("ended records read as before", w.readEndedRecords)
	t.Run("sessions keep their rights", w.continueSessions)
	t.Run("API keys keep their scopes", w.continueKeys)
	t.Run("a job that ended meanwhile has its result, and its idempotency key", w.continueUnseenJob)
	t.Run("an open rollout reaches each minion once", w.continueRollout)
	t.Run("a waiting job can be approved", w.continueApproval)
	t.Run("a rerun has the sealed arguments", func(t *testing.T) {
		again := w.as(t, w.admin).Post("/v1/jobs/"+w.sensitive.ID+"/rerun?wait=true", "").Want(http.StatusOK).Job()
		harness.WantSuccess(t, again, string(harness.Only(t, w.sensitive).Result))
	})
	t.Run("the released engine is traced", func(t *testing.T) { react(t, w.as(t, w.admin)) })
	t.Run("the released companion is diagnosed as before", func(t *testing.T) {
		wantSameVerdicts(t, w.verdicts, diagnoseFaults(t, w.as(t, w.admin)))
	})
}

func (w *work) readEndedRecords(t *testing.T) {
	for path, then := range w.ended {
		now := w.as(t, w.admin).Get(path).Want(http.StatusOK).Body
		for _, loss := range losses("", decode(t, then), decode(t, now)) {
			t.Errorf("%s: %s", path, loss)
		}
	}
	if len(w.as(t, w.admin).List("q=failing&minion=web2&minion_status=failed&dry_run=false&label=ticket=OPS-12")) != 1 {
		t.Error("a search does not find the failed job that the release stored")
	}
}

func (w *work) continueSessions(t *testing.T) {
	limited := w.as(t, w.limited)
	harness.WantSuccess(t, limited.Run(pingWeb1), "true")
	limited.Post("/v1/jobs", `{"target":"web1","function":"grains.items"}`).Problem(http.StatusForbidden, "forbidden")
	limited.Get("/v1/jobs/" + w.sensitive.ID).Want(http.StatusNotFound)
	w.as(t, w.loggedOut).Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
}

func (w *work) continueKeys(t *testing.T) {
	const pingWeb2 = `{"target":"web2","function":"test.ping"}`
	harness.WantSuccess(t, w.as(t, w.fullKey).Run(pingWeb2), "true")
	narrow := w.as(t, w.narrowKey)
	harness.WantSuccess(t, narrow.Run(pingWeb1), "true")
	narrow.Post("/v1/jobs", pingWeb2).Want(http.StatusForbidden)
	narrow.Post("/v1/jobs", `{"target":"web1","function":"test.version"}`).Want(http.StatusForbidden)
	w.as(t, w.revokedKey).Get("/v1/me").Problem(http.StatusUnauthorized, "token_revoked")
}

func (w *work) continueUnseenJob(t *testing.T) {
	admin := w.as(t, w.admin)
	harness.WantSuccess(t, admin.Wait(w.unseen.ID), `""`)
	if again := w.submitUnseen(t); again.Job().ID != w.unseen.ID {
		t.Errorf("a retry of %s got %d: %s", w.unseen.ID, again.Status, again.Body)
	}
	admin.Post("/v1/jobs", pingWeb1, "Idempotency-Key", idempotentKey).Want(http.StatusUnprocessableEntity)
	w.unseen.WantOnce(t, "web2")
}

func (w *work) continueRollout(t *testing.T) {
	admin := w.as(t, w.admin)
	if job := admin.Job(w.rollout.ID); job.Counts != w.rollout.Counts {
		t.Errorf("it was left at %+v, and is now %s", w.rollout.Counts, harness.Show(job))
	}
	w.rollout.WantOnce(t, withCompanion, "web1")
	w.rollout.Release(t)
	harness.WantSuccess(t, admin.Wait(w.rollout.ID), `""`)
	w.rollout.WantOnce(t, allMinions...)
}

func (w *work) continueApproval(t *testing.T) {
	admin, approve := w.as(t, w.admin), "/v1/jobs/"+w.waiting.ID+"/approve?wait=true"
	if job := admin.Job(w.waiting.ID); job.Phase != jobs.PhaseAwaitingApproval || job.JID != nil {
		t.Fatalf("the job no longer waits: %s", harness.Show(job))
	}
	admin.Post(approve, "").Problem(http.StatusForbidden, "forbidden") // it is still their own
	job := w.gateway.Login(t, reviewer).Post(approve, "").Want(http.StatusOK).Job()
	harness.WantSuccess(t, job, "")
	if job.Counts.Succeeded != 2 || job.User != harness.Admin.Name {
		t.Errorf("want it run on both minions, as its owner: %s", harness.Show(job))
	}
}
