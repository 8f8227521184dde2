package saltapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
)

func local(fields string) ask  { return ask{body: `{"client": "local", ` + fields + `}`} }
func runner(fields string) ask { return ask{body: `{"client": "runner", ` + fields + `}`} }
func wheel(fields string) ask  { return ask{body: `{"client": "wheel", ` + fields + `}`} }
func form(body string) ask     { return ask{body: body, kind: asForm} }

func (a ask) by(user string) ask { a.as = user; return a }
func (a ask) to(path string) ask { a.path = path; return a }

const ping = `"tgt": "web1", "fun": "test.ping"`

func sessionCases() []same {
	login := func(body string) ask { return ask{path: "/login", as: none, body: body} }
	loginForm := "username=admin&eauth=file&password=" + admin.Password
	return []same{
		{name: "welcome", ask: ask{as: none}, says: "local_subset", pick: at("return")},
		{name: "welcome in YAML", ask: ask{as: none, accept: asYAML}, says: "return: Welcome", pick: at("return")},
		{name: "welcome for curl", ask: ask{as: none, accept: "*/*"}, says: "Welcome", pick: at("return")},
		{name: "please log in", ask: ask{path: "/login", as: none}, says: "Please log in"},
		{name: "login", ask: login(`{$LOGIN}`), says: "@wheel"},
		{name: "login in a list", ask: login(`[{` + credentials(tester) + `}]`), says: "test.*"},
		{name: "login by form", ask: form(loginForm).to("/login").by(none)},
		{name: "login in YAML", ask: ask{path: "/login", as: none, body: `{$LOGIN}`, kind: "text/yaml", accept: asYAML}},
		{
			name: "login as SaltGUI",
			ask:  ask{path: "/login", body: `{$LOGIN}`, kind: "text/plain;charset=UTF-8", headers: []string{"X-Auth-Token", ""}},
		},
		{name: "login with a trailing slash", ask: login(`{$LOGIN}`).to("/login/")},
		{name: "login for a minute", ask: login(`{$LOGIN, "token_expire": 60}`), pick: func(v any) any {
			expire, _ := at("return", "expire")(v).(float64)
			start, _ := at("return", "start")(v).(float64)
			return int64(expire - start + 0.5)
		}},
		{
			name: "wrong password", ask: login(`{"username": "second", "password": "x", "eauth": "file"}`), status: 401,
			says: "Could not authenticate",
		},
		{name: "outside api_acl", ask: login(`{` + credentials(far) + `}`), status: 401},
		{name: "unknown backend", ask: login(`{"username": "a", "password": "x", "eauth": "nope"}`), status: 401},
		{name: "no backend", ask: login(`{"username": "admin", "password": "` + admin.Password + `"}`), status: 401},
		{name: "logout with no session", ask: ask{method: "POST", path: "/logout", as: none}, status: 401},
		{name: "token", ask: login(`{$LOGIN}`).to("/token"), says: `"name"`},
		{name: "token with a field missing", ask: login(`{"username": "admin"}`).to("/token"), status: 400, says: "Require"},
		{name: "token without the right", ask: login(`{` + credentials(tester) + `}`).to("/token"), status: 401},
		{name: "no session", ask: local(ping).by(none), status: 401},
		{name: "unknown session", ask: local(ping).by("0123456789012345678901234567890123456789"), status: 401},
		{name: "credentials are no session", ask: local(ping + `, $LOGIN`).by(none), status: 401},
		{name: "session in a cookie", ask: ask{body: `[]`, as: none, headers: []string{"Cookie", "session_id=$TOKEN"}}},
		{name: "the header beats the cookie", ask: ask{body: `[]`, as: "abc", headers: []string{"Cookie", "session_id=$TOKEN"}}, status: 401},
		{name: "run with a password", ask: local(ping + `, $LOGIN`).to("/run").by(none), says: "true"},
		{name: "run ignores the session", ask: local(ping).to("/run"), status: 401, says: "No authentication credentials given"},
		{name: "run with a token that is not hex", ask: local(ping + `, "token": "zz"`).to("/run"), status: 401, says: "Invalid token"},
		{name: "run with an unknown token", ask: local(ping + fmt.Sprintf(`, "token": "%064d"`, 1)).to("/run"), status: 401},
		{name: "run with a wrong password", ask: local(ping + `, "username": "x", "password": "y", "eauth": "file"`).to("/run"), status: 401},
		{name: "events with no session", ask: ask{path: "/events", as: none}, status: 401},
		{name: "hook with no session", ask: ask{path: "/hook/a", body: `{}`, as: none}, status: 401},
		{name: "stats with no session", ask: ask{path: "/stats", as: none}, status: 401},
		{name: "minions with no session", ask: ask{path: "/minions", as: none}, status: 401},
		{name: "jobs with no session", ask: ask{path: "/jobs", as: none}, status: 401},
		{name: "keys with no session", ask: ask{path: "/keys", as: none}, status: 401},
	}
}

func protocolCases() []same {
	return []same{
		{name: "empty list", ask: ask{body: `[]`}},
		{name: "two slashes", ask: ask{path: "//", body: `[]`}},
		{name: "empty map", ask: ask{body: `{}`}, status: 400, says: "Lowstates must be a list"},
		{name: "no body", ask: ask{method: "POST"}, status: 400},
		{name: "a string", ask: ask{body: `"a"`}, status: 400},
		{name: "a list of numbers", ask: ask{body: `[1]`}, status: 500},
		{name: "bad JSON", ask: ask{body: `{"client":`}, status: 400, says: "Invalid JSON document"},
		{name: "text that is not JSON", ask: ask{body: `hello`, kind: "text/plain"}, status: 400},
		{name: "XML", ask: ask{body: `<a/>`, kind: "application/xml"}, status: 406},
		{name: "no type", ask: ask{body: `[]`, kind: none}, status: 406},
		{name: "accept XML", ask: ask{body: `[]`, accept: "application/xml"}, status: 406},
		{name: "accept by weight", ask: ask{body: `[]`, accept: "application/json;q=0.1, application/x-yaml;q=0.9"}, says: "return: []"},
		{name: "no client", ask: ask{body: `{` + ping + `}`}, status: 400, says: "Invalid client specified: 'None'"},
		{name: "unknown client", ask: ask{body: `{"client": "nope"}`}, status: 400, says: "Invalid client specified: 'nope'"},
		{name: "disabled client", ask: ask{body: `{"client": "ssh", ` + ping + `}`}, status: 400, says: "Client disabled: 'ssh'"},
		{name: "no target", ask: local(`"fun": "test.ping"`), status: 500},
		{name: "no function", ask: local(`"tgt": "*"`), status: 500},
		{name: "no function, in YAML", ask: ask{body: `{"client": "local"}`, accept: asYAML}, status: 500},
		{name: "raw shell", ask: local(ping + `, "raw_shell": true`), status: 401, says: "Raw shell option not allowed."},
		{name: "wrong method", ask: ask{method: "PUT", path: "/run", body: `[]`}, status: 405},
		{name: "unknown path", ask: ask{path: "/nothing"}, status: 404},
		{name: "preflight", ask: ask{method: "OPTIONS", path: "/run", headers: []string{"Access-Control-Request-Method", "POST"}}},
		{name: "hook", ask: ask{path: "/hook/a/b", body: `{"a": 1}`}, says: "success"},
		{name: "hook with no body", ask: ask{method: "POST", path: "/hook"}},
		{name: "stats", ask: ask{path: "/stats"}, says: "Total Requests", pick: at("CherryPy Applications", "Enabled")},
		{name: "app for a browser", ask: ask{as: none, accept: "text/html,*/*;q=0.8"}, says: "<html>app"},
		{name: "app at its path", ask: ask{path: "/app/any/thing", as: none, accept: "*/*"}, says: "<html>app"},
		{name: "static file", ask: ask{path: "/static/main.js", as: none, accept: "*/*"}, says: "export"},
		{name: "missing static file", ask: ask{path: "/static/salt-motd.html", as: none, accept: "text/html"}, status: 404},
		{name: "static folder", ask: ask{path: "/static/img/", as: none, accept: "*/*"}, status: 404},
	}
}

func localCases() []same {
	const argTypes = `"tgt": "web1", "fun": "test.arg_clean"`
	return []same{
		{name: "ping", ask: local(`"tgt": "web*", "fun": "test.ping", "batch": null, "expr_form": "pcre"`), says: "web2"},
		{name: "no match", ask: local(`"tgt": "nobody", "fun": "test.ping"`)},
		{
			name: "list with an unknown id",
			ask:  local(`"tgt": ["web1", "nobody"], "tgt_type": "list", "fun": "test.ping", "full_return": true`),
			says: "No response",
		},
		{name: "unknown target type", ask: local(ping + `, "tgt_type": "nope"`)},
		{
			name: "nodegroup in a compound",
			ask:  local(`"tgt": "N@front and G@role:web", "tgt_type": "compound", "fun": "test.ping"`), says: "web1",
		},
		{name: "grain with a delimiter", ask: local(`"tgt": "id|web2", "tgt_type": "grain", "delimiter": "|", "fun": "test.ping"`), says: "web2"},
		{name: "arguments", says: "hunter2", ask: local(argTypes +
			`, "arg": ["1", 2, "n=3", "password=hunter2", {"b": 1, "a": 1.0}, 20260101120000123456, "é"],
			"kwarg": {"z": null, "l": [true]}`)},
		{name: "a bare argument", ask: local(`"tgt": "web1", "fun": "test.echo", "arg": "hi", "full_return": true`), says: "hi"},
		{name: "form", says: "1_000", ask: form("client=local&tgt=web1&fun=test.arg_clean" +
			"&arg=5&arg=yes&arg=None&arg=a:+b&arg=[1,+x]&arg=1_000&arg=%23c&arg=1+%23c" +
			"&arg=2024-01-02&arg=010&arg=1.50&arg=&arg='q'&arg=50%&arg=---&arg=*&arg=k%3D1&kwarg={m:+2}&full_return=false")},
		{name: "YAML", says: "12:30", ask: ask{kind: asYAML, accept: asYAML, body: "- client: local\n  tgt: web1\n  fun: test.arg_clean\n" +
			`  arg: ["no", no, "12:30", "1e3", 1.0e+21, "a\nb", "", {k: [[], {}]}, "- x", ~]`}},
		{
			name: "two commands",
			ask: ask{
				body: `[{"client": "local", "tgt": "web2,nobody,web2", "tgt_type": "list", "fun": "test.true"},
					{"client": "local_async", "tgt": "x", "fun": "a.b"}]`,
			},
		},
		{
			name: "several functions",
			ask:  local(`"tgt": "web1", "fun": ["test.ping", "test.echo"], "arg": [[], ["x"]], "full_return": true`),
			says: "test.echo",
		},
		{
			name: "a failing command",
			ask:  local(`"tgt": "web1", "fun": "cmd.run", "arg": ["echo no; exit 3"], "full_return": true`),
			says: "retcode",
		},
		{
			name: "a state",
			ask:  local(`"tgt": "web2", "fun": "state.apply", "arg": ["hello", "concurrent=true"], "full_return": true`),
			says: "highstate",
		},
		{name: "a sensitive function", ask: local(`"tgt": "web2", "fun": "config.get", "arg": ["role"]`), says: `"web"`},
		{name: "longer than the timeout", ask: local(`"tgt": "web1", "fun": "test.sleep", "arg": [2], "timeout": 1`), says: "true"},
		{name: "within the ACL", ask: local(ping).by(tester.Name)},
		{name: "outside the ACL", ask: local(`"tgt": "web1", "fun": "cmd.run", "arg": ["id"]`).by(tester.Name), status: 401},
		{name: "async", ask: ask{body: `{"client": "local_async", ` + ping + `}`}, says: "minions"},
		{
			name: "batch",
			ask:  ask{body: `{"client": "local_batch", "tgt": "web*", "fun": "test.echo", "arg": ["b"], "batch": "50%", "batch_wait": "0"}`},
			says: "web2",
		},
		{name: "batch with no match", ask: ask{body: `{"client": "local_batch", "tgt": "nobody", "fun": "test.ping"}`}},
		{name: "subset", ask: ask{body: `{"client": "local_subset", "sub": 1, ` + ping + `}`}, says: "web1"},
		{name: "grains of one minion", ask: ask{path: "/minions/web1"}, says: "saltversion", pick: at("return", "web1", "role")},
		{name: "start as Rundeck", ask: form("tgt=web2&fun=test.echo&arg=r").to("/minions"), status: 202, says: "/jobs/"},
		{name: "start with no match", ask: ask{path: "/minions/", body: `{"tgt": "nobody", "fun": "test.ping"}`}, status: 202},
	}
}

func masterCases() []same {
	return []same{
		{
			name: "runner", says: "hunter2",
			ask: runner(`"fun": "test.arg", "arg": ["1", "a=2", "b=x", "password=hunter2"],
				"kwarg": {"b": "y", "c": 1}, "c": "top", "full_return": true`),
		},
		{name: "runner drops strange keys", ask: runner(`"fun": "test.sleep", "s_time": 0, "tgt": "*", "batch": null`), says: "true"},
		{name: "runner that times out", ask: runner(`"fun": "test.sleep", "s_time": 5, "timeout": 0.2`), status: 504},
		{name: "runner async", ask: ask{body: `{"client": "runner_async", "fun": "test.arg"}`}, says: "salt/run/"},
		{name: "unknown runner", ask: runner(`"fun": "no.such"`), status: 500},
		{name: "runner with no function", ask: runner(`"arg": []`), status: 400},
		{name: "runner outside the ACL", ask: runner(`"fun": "test.arg"`).by(tester.Name), status: 401},
		{name: "unknown jid", ask: ask{path: "/jobs/20200101000000000000"}, says: "Error"},
		{name: "wheel", ask: wheel(`"fun": "key.name_match", "match": "web*"`), says: "web2"},
		{name: "wheel with arg and kwarg", ask: wheel(`"fun": "key.name_match", "arg": ["web1"], "kwarg": {}`), says: "web1"},
		{name: "wheel tolerates match", ask: wheel(`"fun": "key.finger_master", "match": "x"`), says: "master.pub"},
		{
			name: "wheel with kwarg alone", ask: wheel(`"fun": "key.name_match", "kwarg": {"match": "web1"}`),
			pick: at("return", "data", "success"),
		},
		{name: "wheel async", ask: ask{body: `{"client": "wheel_async", "fun": "key.name_match", "match": "x"}`}, says: "salt/wheel/"},
		{name: "wheel outside the ACL", ask: wheel(`"fun": "key.list_all"`).by(tester.Name), status: 401},
		{name: "keys", ask: ask{path: "/keys"}, says: "minions_pre"},
		{name: "one key", ask: ask{path: "/keys/web1"}, says: "web1"},
		{name: "a key that exists", ask: ask{path: "/keys", as: none, body: `{"mid": "web1", $LOGIN}`}, says: "minion.pem"},
	}
}

func sameReplies(t *testing.T, s *stage) {
	cases := slices.Concat(masterCases(), localCases(), sessionCases(), protocolCases())
	t.Logf("%d requests", len(cases))
	s.compareAll(t, cases)

	// Each server reads a job that Saltgate sent.
	jid := s.ours.want(t, local(`"tgt": "web2", "fun": "test.echo", "arg": ["kept"], "full_return": true`), http.StatusOK).
		first().Map("web2").Str("jid")
	harness.Eventually(t, "the job cache has the return", func() bool { return len(s.ours.do(t, ask{path: "/jobs/" + jid}).first()) > 0 })
	s.compareAll(t, []same{
		{name: "one job", ask: ask{path: "/jobs/" + jid}, says: "kept"},
		{name: "jobs", ask: ask{path: "/jobs"}, says: jid, pick: at("return", jid)},
	})

	var logouts []string
	for _, server := range s.both() {
		session := ask{method: "POST", path: "/logout", as: server.login(t, second, "")}
		logouts = append(logouts, shown(server.want(t, session, http.StatusOK, "Your token has been cleared"), nil))
		server.want(t, session, http.StatusUnauthorized)
	}
	if logouts[0] != logouts[1] {
		t.Errorf("the replies to a logout differ: %q", logouts)
	}
}

// silentMinions comes last, because each new key makes the target * wait.
func silentMinions(t *testing.T, s *stage) {
	harness.Must(t, s.lab.AddOfflineMinion("db1"))
	const dead = `"tgt": "db1", "fun": "test.ping", "timeout": 1, "gather_job_timeout": 1`
	s.turns = make(chan struct{}, 8)
	s.compareAll(t, []same{
		{name: "plain", ask: local(dead), says: "db1"},
		{name: "in full", ask: local(dead + `, "full_return": true`), says: "db1"},
		{name: "expected", ask: local(dead + `, "expect_minions": true, "full_return": true`), says: "no_return"},
		{name: "not expected", ask: local(dead + `, "expect_minions": false`), says: "false"},
		{name: "in a batch", ask: ask{body: `{"client": "local_batch", ` + dead + `}`}},
		{name: "in a subset", ask: ask{body: `{"client": "local_subset", ` + dead + `}`}},
		{
			name: "a new key",
			ask:  form("mid=new-$SERVER&username=admin&eauth=file&password=" + admin.Password).to("/keys").by(none),
			says: "PRIVATE KEY",
		},
	})
}

func keysOf(m value.Map) (keys []string) {
	for _, e := range m {
		keys = append(keys, e.Key)
	}
	return keys
}
