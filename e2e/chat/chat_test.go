package chat

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"saltgate/e2e/harness"
	"saltgate/internal/audit"
	"saltgate/jobs"
)

const (
	chatURL          = "https://salt.example.com" // only ever shown
	slackPublic      = "C0PUBLIC"
	mattermostPublic = "publicpublicpublicpublic00"
	chatPassword     = "hunter2-4be1c07f"
)

func init() { suites["chat"] = testChat }

type chatWorld struct {
	*site
	standIn *standIn
	gateway *harness.Gateway
	config  string
	session *harness.Client
}

func (w *chatWorld) admin(t *testing.T) *harness.Client { return w.session.For(t) }

func chatConfig(t *testing.T, s *site, standIn string) string {
	dir := t.TempDir()
	for name, secret := range map[string]string{
		"signing": slackSigningSecret, "app": slackAppToken, "bot": slackBotToken, "token": mattermostToken, "mmbot": mattermostBotToken,
	} {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(secret+"\n"), 0o600))
	}
	var users, fleet strings.Builder
	for name, who := range map[string]person{"admin": asAdmin, "operator": asOperator, "tester": asTester} {
		fmt.Fprintf(&users, `{user: "file:%s", slack: %s/%s, mattermost: %s},`, name, slackWorkspace, who.slack, who.mattermost)
	}
	for i := range 4999 {
		fmt.Fprintf(&fleet, ",node%04d.example.com", i)
	}
	return fmt.Sprintf(`
key_file: %[1]s
jobs: {connect_timeout: 90s} # many jobs start at once, and the machine may be busy
approvals: {rules: [{functions: [test.fib]}]}
chat:
  url: %[2]s
  commands_per_minute: 1000
  users: [%[3]s]
  public_channels: [%[4]s]
  aliases:
    - {name: fleet, run: "web1%[5]s cmd.run 'echo disk full >&2; exit 3'"}
    - {name: greet, params: [who, hosts=web1], run: "$hosts test.echo 'hello $who'", help: Say hello}
  slack: {signing_secret_file: %[6]s/signing, app_token_file: %[6]s/app, bot_token_file: %[6]s/bot, api_url: %[7]s/slack/api, hooks_url: %[7]s/slack/hooks}
  mattermost: {url: %[7]s/mattermost, token_file: %[6]s/token, bot_token_file: %[6]s/mmbot}
`, s.keyFile, chatURL, users.String(), strings.Join([]string{slackPublic, uninvited, mattermostPublic}, ", "), fleet.String(), dir, standIn)
}

func testChat(t *testing.T, s *site) {
	w := &chatWorld{site: s, standIn: startStandIn(t)}
	w.config = chatConfig(t, s, w.standIn.URL)
	w.gateway = harness.StartGateway(t, s.Lab, w.config)
	w.session = w.gateway.Login(t, harness.Admin)
	harness.Together(t, "commands", w, map[string]func(*testing.T, *chatWorld){
		"a signed command runs as its user and tells the cause": chatRunsAsUser,
		"the master refuses a user without the right":           chatRefusedByMaster,
		"a forged or replayed request runs nothing":             chatForged,
		"a failure on 5,000 minions fits one message":           chatLargeFailure,
		"text is read as it was meant":                          chatText,
		"a public channel gets no result, secret or mention":    chatPublic,
		"a job shows progress and can be canceled":              chatProgress,
		"a closing message finds another way":                   chatFallback,
		"Socket Mode carries commands and buttons":              chatSocketMode,
		"Mattermost has commands and buttons":                   chatMattermost,
		"any bot can get Markdown":                              chatMarkdown,
		"the manual's bot works":                                chatManualsBot,
	})
	t.Run("approvals, rollouts and closing messages outlast a crash", w.testRestart)
	t.Run("doctor checks the set-up", w.testDoctor)
	t.Run("no secret is in chat, the log or the database", w.testNoSecrets)
}

func (w *chatWorld) trail(t *testing.T, query string) []audit.Entry {
	var page jobs.Page[audit.Entry]
	w.admin(t).Get("/v1/audit?" + query).Want(http.StatusOK).Into(&page)
	return page.Items
}

func chatRunsAsUser(t *testing.T, w *chatWorld) {
	end := w.end(t, w.inSlack(t, asOperator, "", "web* state.apply failing"))
	end.want(t, "Failed: state.apply failing on web*", "state_failed (confirmed) on web1", `State "root-cause" failed`, "disk full", "by operator")
	job := w.admin(t).Job(end.job())
	if end.Public || job.Origin != "chat" || job.User != "operator" || !strings.Contains(end.Raw, chatURL+"/ui/jobs/"+job.ID) {
		t.Errorf("got the message %s for %s", end.Raw, harness.Show(job))
	}
	line := "User operator Published command state.apply with jid " + *job.JID
	harness.Eventually(t, "the master logs: "+line, func() bool { return strings.Contains(w.Logs("master"), line) })
	entries := w.trail(t, "subject="+job.ID)
	if len(entries) != 1 || entries[0].Action != audit.JobSubmit || entries[0].Credential != "chat:slack/T0WORKSPACE/U0OPERATOR=file:operator" {
		t.Errorf("the audit trail has %+v", entries)
	}
	w.inSlack(t, asOperator, "", "status "+*job.JID).want(t, "disk full")
	w.inSlack(t, asTester, "", "status "+job.ID).want(t, "job_not_found")

	w.end(t, w.inSlack(t, asOperator, "", "web1 state.apply steps test=true")).want(t, "Succeeded", "5 states, 5 would change: step-1")
}

func chatRefusedByMaster(t *testing.T, w *chatWorld) {
	refusals := func() int { return strings.Count(w.Logs("master"), `failure of type "token" occurred`) }
	before := refusals()
	w.inSlack(t, asTester, slackPublic, "web* state.apply failing").want(t, "forbidden", "does not let tester run state.apply")
	harness.Eventually(t, "the master logs its refusal", func() bool { return refusals() > before })
	if made := w.admin(t).List("user=tester&function=state.apply"); len(made) > 0 {
		t.Errorf("a job was made: %s", harness.Show(made))
	}
	if entries := w.trail(t, "user=file:tester&action=job.submit&outcome=refused"); len(entries) != 1 || entries[0].Detail != "state.apply on web*" {
		t.Errorf("the audit trail has %+v", entries)
	}
	w.inSlack(t, asStranger, "", "web1 test.ping").want(t, "no Salt user yet", "slack: T0WORKSPACE/U0STRANGER")
	w.inMattermost(t, asStranger, "", "help").want(t, "no Salt user yet", "mattermost: "+asStranger.mattermost)
}

func chatForged(t *testing.T, w *chatWorld) {
	const text = "--label forged=yes web1 test.ping"
	good := w.slackCommand(asTester, "", text)
	altered, unsigned := good, good
	altered.body, unsigned.headers = strings.Replace(good.body, asTester.slack, asAdmin.slack, 1), nil
	// Mattermost's token alone does not make one user of another.
	impostor := w.mattermostCommand(asTester, "", text, mattermostToken, time.Now())
	impostor.body = strings.Replace(impostor.body, "user_id="+asTester.mattermost, "user_id="+asAdmin.mattermost, 1)
	for _, forged := range []chatRequest{
		altered, unsigned, impostor,
		slackSigned(good.id, good.body, "another secret", time.Now()),
		slackSigned(good.id, good.body, slackSigningSecret, time.Now().Add(-6*time.Minute)),
		w.mattermostCommand(asAdmin, "", text, "anothertokenanothertoken00", time.Now()),
		w.mattermostCommand(asAdmin, "", text, "", time.Now()),
		w.mattermostCommand(asAdmin, "", text, mattermostToken, time.Now().Add(-6*time.Minute)),
		mattermostPress(asAdmin, mattermostPublic, `{"ticket": "AAAA"}`),
	} {
		w.post(t, forged).Problem(http.StatusUnauthorized, "signature_invalid")
	}
	if entries := w.trail(t, "action=request&outcome=refused"); !slices.ContainsFunc(entries, func(e audit.Entry) bool { return e.Code == "signature_invalid" }) {
		t.Errorf("the audit trail has %+v", entries)
	}
	elsewhere := w.slackForm("elsewhere", asAdmin, "", text)
	elsewhere.Set("response_url", w.standIn.URL+"/slack/hooks/../elsewhere")
	w.post(t, slackSigned("", elsewhere.Encode(), slackSigningSecret, time.Now())).Problem(http.StatusBadRequest, "invalid_request")
	otherWorkspace := w.slackForm("other", asAdmin, "", text)
	otherWorkspace.Set("team_id", "T0OTHER")
	w.ask(t, slackSigned("other", otherWorkspace.Encode(), slackSigningSecret, time.Now())).want(t, "no Salt user yet")
	if made := w.admin(t).List("label=forged"); len(made) > 0 {
		t.Fatalf("a forged request made %s", harness.Show(made))
	}

	inMattermost := w.mattermostCommand(asTester, "", text, mattermostToken, time.Now())
	for _, r := range []chatRequest{good, inMattermost} {
		w.end(t, w.ask(t, r)).want(t, "Succeeded", "web1: true")
		w.post(t, r).Want(http.StatusOK)
	}
	harness.Eventually(t, "both replays are in the audit trail", func() bool {
		return strings.Count(harness.Show(w.trail(t, "user=file:tester&action=request")), `"replayed"`) == 2
	})
	if made := w.admin(t).List("label=forged"); len(made) != 2 {
		t.Errorf("two requests and their replays made %s", harness.Show(made))
	}
}

// The master knows 4,999 of the alias's minions by no key.
func chatLargeFailure(t *testing.T, w *chatWorld) {
	end := w.end(t, w.inMattermost(t, asAdmin, "", "fleet")).want(t, "5000 minions: 5000 failed", "`unknown_minion`", "and 4994 more", "disk full")
	t.Logf("%d characters:\n%s", len([]rune(end.Text)), end.Text)
	if len([]rune(end.Text)) > 4000 {
		t.Errorf("the message has %d characters", len([]rune(end.Text)))
	}
	w.inSlack(t, asAdmin, "", "status "+end.job()).want(t, "5000 failed", "and 4994 more")
}

func chatText(t *testing.T, w *chatWorld) {
	answer := w.inSlack(t, asTester, "", "—timeout 5m web1 test.arg “a &amp; b” &lt;x&gt; <http://db.example.com|db.example.com> n=2 pillar={a: [1]}")
	w.end(t, answer).want(t, `"args":["a & b","<x>","db.example.com"]`, `"n":2`)
	if job := w.admin(t).Job(answer.job()); job.Request.Timeout != jobs.Seconds(5*time.Minute) {
		t.Errorf("got %s", harness.Show(job.Request))
	}
	w.end(t, w.inSlack(t, asTester, "", "greet 'you all'")).want(t, "web1: hello you all")
	w.inSlack(t, asTester, "", "").want(t, "greet WHO [hosts=web1]: Say hello", "/salt web* state.apply")
	w.inSlack(t, asTester, "", "stauts").want(t, "did you mean status?")
	w.inSlack(t, asTester, "", "status").want(t, "Your latest jobs", answer.job())
	w.inSlack(t, asTester, "C0HERE", "whoami").want(t, "file:tester", "test.*", "C0HERE")
	w.end(t, w.inSlack(t, asAdmin, "", "wheel key.list_all")).want(t, `"minions":["db1","web1"]`)
}

func chatPublic(t *testing.T, w *chatWorld) {
	answer := w.inSlack(t, asOperator, slackPublic, `db1 cmd.run "echo '&lt;!channel&gt; @here'; echo $((6*7000+42))" password=`+chatPassword+" python_shell=true")
	end := w.standIn.await(t, slackPublic, answer.job(), ", took ").want(t, "password=", "********")
	if !end.Public || end.has("42042") {
		t.Errorf("the channel got %s", end.Raw)
	}
	w.end(t, answer).want(t, "42042", "<!channel> @here")
	w.pressInSlack(t, asAdmin, end, "Details").want(t, "42042")
	w.pressInSlack(t, asTester, end, "Details").want(t, "job_not_found")

	sensitive := w.end(t, w.inSlack(t, asOperator, slackPublic, "db1 --sensitive test.echo "+chatPassword)).want(t, "Succeeded", "sensitive")
	if stored := w.gateway.Login(t, operator).Job(sensitive.job()); !strings.Contains(string(stored.Minions[0].Result), chatPassword) {
		t.Errorf("the job returned no secret to keep out: %s", harness.Show(stored))
	}
	private := w.end(t, w.inSlack(t, asOperator, slackPublic, "db1 test.ping --private"))
	if told := w.standIn.all(func(m message) bool { return m.Public && (m.has(sensitive.job()) || m.has(private.job())) }); len(told) > 0 {
		t.Errorf("the channel heard %s", harness.Show(told))
	}
}

func chatProgress(t *testing.T, w *chatWorld) {
	harness.Must(t, w.WriteFile("two_steps.sls", "one: test.succeed_without_changes\ntwo: {cmd.run: [{name: sleep 300}]}\n"))
	answer := w.inSlack(t, asOperator, slackPublic, "db1 state.apply two_steps")
	live := w.standIn.await(t, slackPublic, answer.job(), "db1: 1 of 2 states done")
	w.pressInSlack(t, asTester, live, "Cancel").want(t, "Not done")
	w.pressInSlack(t, asOperator, live, "Cancel").want(t, "Cancel requested by operator")
	if end := w.standIn.await(t, slackPublic, answer.job(), "Canceled:"); end.Via != "edit" || end.Buttons["Cancel"] != "" {
		t.Errorf("the message was not brought up to date: %+v", end)
	}
}

func chatFallback(t *testing.T, w *chatWorld) {
	const text = "web1 test.sleep 1"
	busy, expired := w.slackCommand(asAdmin, uninvited, text), w.mattermostCommand(asAdmin, "", text, mattermostToken, time.Now())
	w.standIn.trouble(busy.id, http.StatusTooManyRequests, http.StatusBadGateway)
	w.standIn.trouble(expired.id, http.StatusNotFound)
	w.post(t, busy).Want(http.StatusOK)
	w.post(t, expired).Want(http.StatusOK)
	harness.Eventually(t, "the channel hears by the reply URL", func() bool {
		return len(w.standIn.all(func(m message) bool { return m.To == busy.id && m.Public && m.has("Succeeded") })) == 1
	})
	w.standIn.await(t, "bot__"+asAdmin.mattermost, "Succeeded", "test.sleep 1")
}

func chatMattermost(t *testing.T, w *chatWorld) {
	answer := w.inMattermost(t, asOperator, mattermostPublic, `web1 cmd.run "echo @channel '<!here>'; exit 4"`)
	end := w.standIn.await(t, mattermostPublic, answer.job(), ", took ").want(t, "**Failed:**", "`nonzero_exit`")
	press := func(who person) chatRequest {
		return mattermostPress(who, mattermostPublic, end.Buttons["Rerun failed"])
	}
	w.ask(t, press(asTester)).want(t, "job_not_found")
	w.post(t, mattermostPress(asAdmin, "otherotherotherotherother0", end.Buttons["Rerun failed"])).Problem(http.StatusUnauthorized, "signature_invalid")
	first := press(asAdmin)
	rerun := w.ask(t, first).job()
	w.ask(t, first).want(t, "came before")
	w.ask(t, press(asAdmin)).want(t, "no new job", rerun)
	w.standIn.await(t, mattermostPublic, rerun, "**Failed:**", "by admin")
	if reruns := w.admin(t).List("parent=" + answer.job()); len(reruns) != 1 || reruns[0].User != "admin" || reruns[0].Origin != "chat" {
		t.Errorf("the reruns are %s", harness.Show(reruns))
	}
	// A button that only the operator got is of no use to anyone else.
	w.post(t, mattermostPress(asAdmin, mattermostPublic, w.end(t, answer).Buttons["Rerun failed"])).Problem(http.StatusUnauthorized, "signature_invalid")
}

func (w *chatWorld) testDoctor(t *testing.T) {
	file := filepath.Join(t.TempDir(), "saltgate.yaml")
	harness.Must(t, os.WriteFile(file, []byte(strings.Replace(w.config, "file:tester", "file:testre", 1)), 0o600))
	report := saltgate(t, "doctor", "--config", file, "--salt-config", w.ConfigDir(), "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	if !regexp.MustCompile(`warning +chat .*no rights to file:testre,`).MatchString(report) {
		t.Errorf("got:\n%s", report)
	}
}

func (w *chatWorld) testRestart(t *testing.T) {
	request := w.slackCommand(asOperator, slackPublic, "--batch 1 web1,db1 test.fib 10")
	job := w.ask(t, request).want(t, "Awaiting approval").job()
	asking := w.standIn.await(t, slackPublic, job, "Awaiting approval", "test.fib 10 on web1,db1")
	w.pressInSlack(t, asOperator, asking, "Approve").want(t, "a second person must decide")
	w.inMattermost(t, asOperator, "", "approve "+job).want(t, "a second person must decide")
	w.pressInSlack(t, asTester, asking, "Approve").want(t, "Not done")
	denied := w.inSlack(t, asOperator, "", "web1 test.fib 11")
	w.inSlack(t, asAdmin, "", "approvals").want(t, job, denied.job())

	w.gateway.Kill()
	w.gateway.Start(t)
	w.post(t, request).Want(http.StatusOK)
	if made := w.admin(t).List("function=test.fib"); len(made) != 2 || len(made[0].SaltJobs)+len(made[1].SaltJobs) > 0 {
		t.Fatalf("before any approval there are %s", harness.Show(made))
	}
	w.inSlack(t, asAdmin, "", "deny "+denied.job()+" It's the freeze")
	w.pressInSlack(t, asAdmin, asking, "Approve").want(t, "Approved by admin")
	w.end(t, denied).want(t, "approval_denied", "It's the freeze")
	w.standIn.await(t, slackPublic, job, "Succeeded", "2 succeeded", "by operator")
	for _, publish := range w.admin(t).Job(job).SaltJobs {
		line := "User operator Published command test.fib with jid " + publish.JID
		harness.Eventually(t, "the master logs: "+line, func() bool { return strings.Contains(w.Logs("master"), line) })
	}
	if entries := w.trail(t, "action=job.approve&outcome=ok"); len(entries) != 1 || entries[0].User != "file:admin" {
		t.Errorf("the audit trail has %+v", entries)
	}
}

func (w *chatWorld) testNoSecrets(t *testing.T) {
	texts := map[string]string{"the log": w.gateway.Log()}
	for _, m := range w.standIn.all(func(message) bool { return true }) {
		texts["chat"] += m.Raw
	}
	files, _ := filepath.Glob(filepath.Join(w.gateway.Data, "saltgate.db*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		texts["the database"] += string(text)
	}
	if len(texts) != 3 {
		t.Fatal("there is no database or no message")
	}
	for place, text := range texts {
		for _, secret := range []string{chatPassword, slackSigningSecret, slackAppToken, slackBotToken, mattermostToken, mattermostBotToken, "/hooks/"} {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", place, secret)
			}
		}
	}
}
