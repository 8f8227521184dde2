package core

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
	"saltgate/internal/rules/diagnose"
)

func endOf(id string) func(events.Event) bool {
	return func(e events.Event) bool { return e.Job == id && e.Type == events.TypeJobEnded }
}

func testRights(t *testing.T, s *stack) {
	admin, limited := s.admin.For(t), s.gateway.Login(t, harness.Limited)
	stream, bus := limited.Stream("/v1/events"), admin.Stream("/v1/events?type=salt")

	for _, body := range []string{
		`{"target":"web1","function":"cmd.run","args":["id"]}`,
		`{"target":"db1","function":"test.ping"}`,
		`{"target":"*","function":"test.ping"}`,
		`{"target":"web1","function":"saltutil.find_job","args":["1"]}`,
		`{"client":"runner","function":"jobs.list_jobs"}`,
		`{"client":"wheel","function":"key.list_all"}`,
	} {
		limited.Post("/v1/jobs", body).Problem(http.StatusForbidden, "forbidden")
	}
	if refused := admin.List("user=tester"); len(refused) > 0 {
		t.Errorf("a refused request left a job: %s", harness.Show(refused[0]))
	}
	hidden := admin.Run(`{"target":"web1","function":"cmd.run","args":["echo not-for-tester"]}`)
	elsewhere := admin.Run(`{"target":"db1","function":"test.echo","args":["not-for-tester"]}`)
	mixed := admin.Run(`{"target":["web1","db1","pending1"],"function":"test.echo","args":["shared"]}`)
	sleeping := admin.Started(admin.Submit(`{"target":"web1","function":"test.sleep","args":[300]}`))
	_, err := s.lab.Run(t.Context(), "salt-run", "event.send", "custom/not-for-tester", "{}")
	harness.Must(t, err)

	for _, id := range []string{hidden.ID, *hidden.JID, elsewhere.ID} {
		for _, path := range []string{"", "/minions", "/minions/web1", "/minions/db1", "/events"} {
			limited.Get("/v1/jobs/" + id + path).Want(http.StatusNotFound)
		}
		limited.Post("/v1/jobs/"+id+"/rerun", "").Want(http.StatusNotFound)
	}
	limited.Post("/v1/jobs/"+sleeping.ID+"/cancel", "").Problem(http.StatusForbidden, "forbidden")
	admin.Cancel(sleeping.ID)
	part := limited.Job(mixed.ID)
	if harness.Only(t, part).ID != "web1" || !part.Partial || part.Counts.Total != 1 || part.Status != diagnose.Succeeded {
		t.Errorf("want only web1's part of the job: %s", harness.Show(part))
	}
	for _, query := range []string{"minion=db1", "cause=key_not_accepted&minion=web1&function=test.echo", "function=cmd.*"} {
		if found := limited.List(query); len(found) > 0 {
			t.Errorf("the filter %s reveals %s", query, harness.Show(found[0]))
		}
	}

	// The owner can cancel, though Salt does not let them signal.
	own := limited.Started(limited.Submit(`{"target":"web2","function":"test.sleep","args":[300]}`))
	own = limited.Cancel(own.ID)
	if own.Status != diagnose.Canceled {
		t.Errorf("the owner's cancel gave %s", harness.Show(own))
	}
	stream.Until(endOf(own.ID))
	seen := stream.Text.String() + limited.Get("/v1/jobs?limit=200").Body + limited.Get("/v1/minions").Body + limited.Get("/v1/stats").Body +
		limited.Post("/v1/targets/preview", `{"target":"*"}`).Body
	for _, text := range []string{"not-for-tester", "db1", "pending1", "cmd.run", "state.apply"} {
		if i := strings.Index(seen, text); i >= 0 {
			t.Errorf("the limited user saw %q in: %s", text, seen[max(i-400, 0):i+len(text)])
		}
	}
	bus.Until(func(e events.Event) bool { return e.Tag == "custom/not-for-tester" })
	if strings.Contains(bus.Text.String(), "/error") {
		t.Error("a refused publish was fired on the bus, where it would carry the user's token")
	}

	limited.Post("/v1/logout", "").Want(http.StatusNoContent)
	if closed := stream.Await(events.TypeStreamClosed); !strings.Contains(string(closed.Data), "revoked") {
		t.Errorf("the stream closed with %s", closed.Data)
	}
	limited.Get("/v1/jobs").Problem(http.StatusUnauthorized, "token_revoked")
}

func testSecrets(t *testing.T, s *stack) {
	c := s.admin.For(t)
	stream := c.Stream("/v1/events")
	harness.Must(t, s.lab.WriteFile("p4.sls", "sync:\n  cmd.run:\n    - name: echo --p4Passwd p4-Secret-91 && exit 1\n"))
	harness.Must(t, s.lab.WritePillar("web2.sls", "db_login: pillar-Secret-92"))
	s.gateway.Anonymous(t).Post("/v1/login", `{"username":"admin","password":"wrong-Secret-93","eauth":"file"}`).Want(http.StatusUnauthorized)
	// The CLI sends a jid, so the master fires this refused load whole.
	_, _ = s.lab.Run(t.Context(), "salt", "-a", "file", "--username", "tester", "--password", harness.Limited.Password, "db1", "test.ping")
	_, err := s.lab.Run(t.Context(), "salt", "web2", "pillar.items")
	harness.Must(t, err)

	seen := ""
	for _, body := range []string{
		`{"target":"web1","function":"state.apply","args":["p4"]}`,
		`{"target":"web1","function":"test.arg","args":["https://deploy:url-Secret-94@git.example.com/x"],
			"kwargs":{"password":"kw-Secret-95","pillar":{"x":"given-Secret-96"}}}`,
		`{"target":"web1","function":"cmd.run","args":["sleep 30; echo --password hung-Secret-97"],
			"timeout":4,"stall_after":1,"on_timeout":"kill"}`,
	} {
		job := c.Run("%s", body)
		seen += c.Get("/v1/jobs/"+job.ID).Body + c.Get("/v1/jobs/"+job.ID, "Accept", "text/plain").Body
	}

	// A rerun has the true arguments, and an owner the whole of a sensitive result.
	hash := c.Run(`{"target":"web1","function":"hashutil.md5_digest","args":["own-Secret-98"],"sensitive":true}`)
	again := c.Post("/v1/jobs/"+hash.ID+"/rerun?wait=true", "").Want(http.StatusOK).Job()
	harness.WantSuccess(t, again, string(harness.Only(t, hash).Result))
	stream.Until(endOf(again.ID))
	stream.Close()
	pillar := c.Run(`{"target":"web2","function":"pillar.items","kwargs":{"unmask":true}}`)
	if !pillar.Sensitive || !strings.Contains(string(harness.Only(t, pillar).Result), "pillar-Secret-92") {
		t.Errorf("the owner must get the pillar: %s", harness.Show(pillar))
	}

	secrets := []string{"-Secret-9", harness.Admin.Password, harness.Limited.Password}
	keyFiles, _ := filepath.Glob(filepath.Join(s.lab.Dir(), "*", "*", ".*_key"))
	tokenFiles, _ := filepath.Glob(filepath.Join(s.lab.Dir(), "*", "*", "tokens", "*"))
	if len(keyFiles) == 0 || len(tokenFiles) == 0 {
		t.Fatalf("found the keys %v and the tokens %v to look for", keyFiles, tokenFiles)
	}
	for _, file := range keyFiles {
		key, _ := os.ReadFile(file)
		secrets = append(secrets, string(key))
	}
	for _, file := range tokenFiles {
		secrets = append(secrets, strings.TrimSuffix(filepath.Base(file), ".p"))
	}
	places := map[string]string{
		"replies": seen + c.Get("/v1/jobs?limit=200").Body, "the stream": stream.Text.String(),
		"the log": s.gateway.Log(),
	}
	stored, _ := filepath.Glob(filepath.Join(s.gateway.Data, "saltgate.db*"))
	for _, file := range stored {
		text, _ := os.ReadFile(file)
		places["the database"] += string(text)
	}
	if !strings.Contains(places["the database"], "--p4Passwd") || !strings.Contains(places["the stream"], "--p4Passwd") {
		t.Error("the masked command is missing, so the search proves nothing")
	}
	for place, text := range places {
		for _, secret := range append(secrets, c.Token) {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("a secret shows in %s: %q", place, text[max(i-300, 0):i+len(secret)])
			}
		}
	}
}
