package companion

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/events"
)

// The minions have not refreshed their pillar, so only the state run itself knows the secret.
func testPillarSecret(t *testing.T, s *stack) {
	const password, secret = "calm-Meadow-38", "quiet-Harbor-71" // a pattern can find the first, but not the second
	c, folder := s.admin.For(t), t.TempDir()
	pillar := "app: {db_password: " + password + ", api_token: " + secret + ", user: payments, version: 2.14.0, " +
		`smtp_pass: correcthorse, ldap_pass: "Vq7!mz&k<2'Lp"}`
	harness.Must(t, s.lab.WritePillar("common.sls", pillar))
	defer func() { harness.Must(t, s.lab.WritePillar("common.sls", "{}")) }()
	apply := func(minion string) (id, seen string) {
		harness.Must(t, os.WriteFile(filepath.Join(folder, minion+".pgpass"), []byte("# empty\n"), 0o600))
		stream := c.Stream("/v1/events")
		defer stream.Close()
		job := c.Run(`{"target":%q,"function":"state.apply","args":["pgpass"],"kwargs":{"pillar":{"folder":%q}}}`, minion, folder)
		harness.WantSuccess(t, job, "")
		for _, e := range stream.Until(func(e events.Event) bool { return e.Type == events.TypeJobEnded && e.Job == job.ID }) {
			if e.Job == job.ID {
				seen += harness.Show(e)
			}
		}
		return *job.JID, seen + c.Get("/v1/jobs/"+job.ID+"/minions/"+minion).Want(http.StatusOK).Body
	}

	jid, seen := apply("web1")
	for _, want := range []string{
		"5432:app:app:********", "payments on 2.14.0 has ******** since", `now ********\n`,
		"word ********, XML ********, URL ******** end",
	} {
		if !strings.Contains(seen, want) || strings.Contains(seen, secret) || strings.Contains(seen, password) {
			t.Errorf("want %q and no secret in %s", want, seen)
		}
	}
	cached, err := s.lab.Run(t.Context(), "salt-run", "jobs.lookup_jid", jid, "--out=json")
	if err != nil || !strings.Contains(string(cached), "has "+secret+" since") {
		t.Errorf("the return itself must stay as it is: %s, %v", cached, err)
	}
	if _, seen := apply("stock1"); !strings.Contains(seen, "has "+secret+" since") || !strings.Contains(seen, "5432:app:app:********") {
		t.Errorf("a stock minion gets the patterns only: %s", seen)
	}
}
