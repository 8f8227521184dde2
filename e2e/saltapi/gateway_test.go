package saltapi_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
	"saltgate/jobs"
)

// v1 is a client of /v1 with a token from salt-api's /login.
func (s *stage) v1(t *testing.T) *harness.Client {
	c := s.gateway.Anonymous(t)
	c.Token = s.ours.tokens[admin.Name]
	return c
}

func (r reply) job() string { return r.header.Get("Saltgate-Job") }

func (s *stage) stored(t *testing.T) []byte {
	files, _ := filepath.Glob(filepath.Join(s.gateway.Data, "saltgate.db*"))
	all := []byte(s.gateway.Log())
	for _, file := range files {
		content, err := os.ReadFile(file)
		harness.Must(t, err)
		all = append(all, content...)
	}
	return all
}

func jobsAreTracked(t *testing.T, s *stage) {
	const secret = "tracked-Pw-7719"
	v1 := s.v1(t)
	failing := local(`"tgt": "web2", "fun": "cmd.run", "arg": ["echo password=` + secret + `; exit 3", "python_shell=true"]`)
	r := s.ours.want(t, failing, http.StatusOK, secret)
	job := v1.Job(r.job())
	if job.Origin != jobs.OriginSaltAPI || job.User != admin.Name || !job.Ended || job.Deadline != nil {
		t.Errorf("the job is %s", harness.Show(job))
	}
	harness.WantError(t, harness.Only(t, job).Error, diagnose.NonzeroExit)
	if stored := s.stored(t); bytes.Contains(stored, []byte(secret)) || !bytes.Contains(stored, []byte(job.ID)) {
		t.Error("the store and the log must have the job, and not its secret")
	}
	if trail := v1.Get("/v1/audit?subject=" + job.ID).Want(http.StatusOK); !strings.Contains(trail.Body, "cmd.run on web2") {
		t.Errorf("the audit trail has %s", trail.Body)
	}
	if metrics := v1.Get("/metrics"); !strings.Contains(metrics.Body, `route="salt-api /login",status="200"`) {
		t.Error("the metrics lack salt-api's routes")
	}

	// A rerun keeps the functions apart, and "key=value" a keyword.
	several := s.ours.want(t, local(`"tgt": "web1", "fun": ["test.true", "test.echo"], "arg": [[], ["text=x"]]`), http.StatusOK)
	again := v1.Post("/v1/jobs/"+several.job()+"/rerun?wait=true", "").Want(http.StatusOK).Job()
	harness.WantSuccess(t, again, `{"test.true":true,"test.echo":"x"}`)

	const nested = "nested-Pw-2284"
	const call = `"tgt": "web1", "fun": ["test.arg_clean"], "arg": [["password=%[1]s"]], "ret_kwargs": {"password": %[1]q}`
	r = s.ours.want(t, local(fmt.Sprintf(call, nested)), http.StatusOK, nested)
	shown := v1.Get("/v1/jobs/" + r.job()).Want(http.StatusOK).Body
	if strings.Contains(shown, nested) || bytes.Contains(s.stored(t), []byte(nested)) {
		t.Errorf("a secret among several functions is kept: %s", shown)
	}
}

func configDumpIsNotKept(t *testing.T, s *stage) {
	stream := s.ours.listen(t, ask{})
	r := s.ours.want(t, wheel(`"fun": "config.values"`), http.StatusOK)
	config := r.first().Map("data").Map("return")
	if config.Map("external_auth").Map("file").Str("^hashtype") != "sha256" || len(config) < 200 {
		t.Errorf("the reply is not the whole config: %.500s", r.body)
	}
	if job := s.v1(t).Job(r.job()); string(job.Result) != `"********"` || job.Status != diagnose.Succeeded {
		t.Errorf("the job is %.500s", harness.Show(job))
	}
	s.awaitListener(t, stream)
	const inDump = "tcp_master_publish_pull"
	read := stream.read.String()
	if strings.Contains(read, inDump) || !strings.Contains(read, "wheel.config.values") || !bytes.Contains(r.body, []byte(inDump)) {
		t.Error("the stream must have the job, and not the config")
	}
}

func saltTokensWork(t *testing.T, s *stage) {
	minted := func(server *server) string {
		list, _ := server.want(t, ask{path: "/token", as: none, body: `{$LOGIN}`}, http.StatusOK).value().([]any)
		token, _ := append(list, nil)[0].(value.Map)
		return token.Str("token")
	}
	run := func(token string) ask {
		return local(fmt.Sprintf(`"tgt": "x", "fun": "a.b", "token": %q`, token)).to("/run").by(none)
	}
	salts, own := minted(s.real), minted(s.ours)
	s.ours.want(t, run(salts), http.StatusOK)
	s.ours.want(t, run(own), http.StatusOK)
	s.real.want(t, run(own), http.StatusUnauthorized)

	stream := s.ours.listen(t, ask{as: salts})
	files, _ := filepath.Glob(filepath.Join(s.lab.ConfigDir(), "..", "cache", "tokens", salts+"*"))
	if len(files) != 1 {
		t.Fatalf("the token's files are %q", files)
	}
	harness.Must(t, os.Remove(files[0]))
	_, stop := s.keepFiring(t)
	defer stop()
	stream.awaitEnd()
	s.ours.want(t, ask{method: "POST", path: "/hook", as: salts}, http.StatusUnauthorized)
}

func batchStops(t *testing.T, s *stage) {
	r := s.ours.want(t, ask{
		body: `{"client": "local_batch", "tgt": "web*", "fun": "test.retcode", "batch": 1, "failhard": true}`,
	}, http.StatusOK)
	if counts := s.v1(t).Job(r.job()).Counts; counts.Failed != 1 || counts.Skipped != 1 || strings.Count(string(r.body), "web") != 1 {
		t.Errorf("the counts are %+v, and the reply %s", counts, r.body)
	}
}

func approvalsHold(t *testing.T, s *stage) {
	gateway := harness.StartGateway(t, s.lab, `
approvals:
  exempt: ["salt/netapi/hook/open"]
  rules: [{functions: [test.echo], min_minions: 2}, {functions: [wheel.key.gen_accept]}]
`)
	strict := &server{name: "strict", url: gateway.URL}
	strict.tokens = map[string]string{admin.Name: strict.login(t, admin, "")}
	const echo = `"tgt": "web*", "fun": "test.echo", "arg": ["held"]`
	held := map[string]string{}
	for name, a := range map[string]ask{
		"local":   local(echo),
		"run":     local(echo + `, $LOGIN`).to("/run").by(none),
		"minions": {path: "/minions", body: `{` + echo + `}`},
		"batch":   {body: `{"client": "local_batch", "batch": 1, ` + echo + `}`},
		"several": local(`"tgt": "web*", "fun": ["test.ping", "test.echo"], "arg": [[], ["held"]]`),
		"wrapped": local(`"tgt": "web1", "fun": ["test.ping", "module.run"], "arg": [[], []]`),
		"keys":    {path: "/keys", as: none, body: `{"mid": "held", $LOGIN}`},
	} {
		held[name] = strict.want(t, a, http.StatusForbidden, "second person").job()
	}
	strict.want(t, ask{method: "POST", path: "/hook/deploy"}, http.StatusForbidden, "approvals.exempt")
	strict.want(t, ask{method: "POST", path: "/hook/open"}, http.StatusOK)
	owner := gateway.Login(t, admin)
	for name, id := range held {
		if job := owner.Job(id); job.Phase != jobs.PhaseAwaitingApproval || job.JID != nil {
			t.Errorf("%s: the job is %s", name, harness.Show(job))
		}
	}
	// The session behind a password lasts for as long as its job needs it.
	harness.WantSuccess(t, gateway.Login(t, second).Post("/v1/jobs/"+held["run"]+"/approve?wait=true", "").Want(http.StatusOK).Job(), `"held"`)
}

func limitsBind(t *testing.T, s *stage) {
	gateway := harness.StartGateway(t, s.lab, "limits: {requests_per_second: 2, streams_per_user: 1, logins_per_minute: 1}")
	tight := &server{name: "tight", url: gateway.URL}
	tight.login(t, second, "") // a login that succeeds does not count against the address
	tight.tokens = map[string]string{admin.Name: tight.login(t, admin, "")}
	tight.listen(t, ask{})
	for _, limit := range []string{"streams_per_user", "requests_per_second"} {
		harness.Eventually(t, "a wait is refused for "+limit, func() bool {
			r := tight.do(t, local(ping))
			return r.status == http.StatusTooManyRequests && r.header.Get("Retry-After") != "" && bytes.Contains(r.body, []byte(limit))
		})
	}
}

func stoppedMaster(t *testing.T, s *stage) {
	s.gateway.AwaitReady(t, false)
	for _, a := range []ask{
		local(ping), runner(`"fun": "test.arg"`), {path: "/login", body: `{$LOGIN}`}, {path: "/hook", body: `{}`},
		{path: "/keys"},
	} {
		s.ours.want(t, a, http.StatusServiceUnavailable, "Salt Master is not available.")
	}
}

func waitOutlastsShutdown(t *testing.T, s *stage) {
	stream := s.ours.listen(t, ask{})
	replied := make(chan reply)
	go func() { replied <- s.ours.do(t, local(`"tgt": "web1", "fun": "test.sleep", "arg": [1]`)) }()
	stream.untilText(`"fun":"test.sleep"`)
	s.gateway.Stop(t)
	// A loaded machine may not finish within the grace. The client must then be told not to try again.
	if r := <-replied; !r.first().Bool("web1") && (r.status != http.StatusGatewayTimeout || !bytes.Contains(r.body, []byte(r.job()))) {
		t.Errorf("the reply is %d %s", r.status, r.body)
	}
}
