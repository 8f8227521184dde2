package redact_test

import (
	"flag"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

func parse(t testing.TB, text string) any {
	t.Helper()
	v, err := value.ParseJSON([]byte(text), 32)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func encode(v any) string { return string(value.JSON(v)) }

// check compares got with a marked JSON text, and makes sure that input is still what it was.
func check(t *testing.T, markedJSON string, mask func(input any) any) {
	t.Helper()
	inputJSON, wantJSON := unmark(markedJSON)
	input := parse(t, inputJSON)
	if got, want := encode(mask(input)), encode(parse(t, wantJSON)); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if encode(input) != encode(parse(t, inputJSON)) {
		t.Errorf("the input was changed to %s", encode(input))
	}
}

const ordinaryStates = `{
 "pkg_|-web_|-nginx_|-installed": {"name": "nginx", "result": true, "comment": "1 targeted package was installed/updated.",
  "changes": {"nginx": {"old": "", "new": "1.22.1-9"}, "passwd": {"old": "1:4.8.1-2ubuntu2", "new": "1:4.13+dfsg1-1+b1"}},
  "__sls__": "web", "__run_num__": 1, "start_time": "10:15:00.123456", "duration": 1.5, "__id__": "web"},
 "file_|-db-password_|-/etc/passwd_|-managed": {"name": "/etc/passwd", "result": null,
  "comment": "The file /etc/passwd is set to be changed",
  "changes": {"diff": "--- \n+++ \n@@ -1 +1 @@\n-listen 80;\n+listen 8080;\n+server_tokens off;\n"}, "__sls__": "web", "__run_num__": 2},
 "cmd_|-dirs_|-mkdir -p /srv/web_|-run": {"name": "mkdir -p /srv/web", "result": false, "comment": "Command \"mkdir -p /srv/web\" run",
  "changes": {"pid": 4242, "retcode": 1, "stdout": "production", "stderr": "Invalid token provided"}, "__sls__": "web", "__run_num__": 3}}`

func TestValue(t *testing.T) {
	for _, c := range []struct{ claim, function, args, result string }{
		{"an ordinary state run is unchanged", "state.apply", `[]`, ordinaryStates},
		{"trivial pillar values garble nothing", "state.apply", `[{"__kwarg__": true, "pillar": {"n": 1, "on": true, "role": "web",
			"env": "production", "port": 8080, "version": "1.22.1-9", "password": "root", "a": "__run_num__", "token": "changes"}}]`,
			ordinaryStates},
		{"a command's secret goes from the key, the name, the comment and the output", "state.apply", `[]`,
			`{"cmd_|-sync_|-p4 --p4Passwd «hunter2»_|-run": {"changes": {"stdout": "bad login «hunter2»"}, "name": "p4 --p4Passwd «hunter2»",
			"comment": "Command \"p4 --p4Passwd «hunter2»\" run", "result": true, "__run_num__": 0},
			"cmd_|-p4 --p4Passwd '«x»_|-p4 --p4Passwd «x»_|-run": {"comment": "x marks the spot", "__run_num__": 1}}`},
		{"a pillar value is masked where it comes back", "state.apply",
			`[{"__kwarg__": true, "pillar": {"db": {"dsn": "swordfish99"}, "pass": "tr0ub"}}]`,
			`{"stdout": "x«swordfish99»y «tr0ub» tr0uble", "«swordfish99»": 1}`},
		{"a pillar in JSON text is learned", "state.apply", `["pillar={\"a\": [\"swordfish99\"]}"]`, `"got «swordfish99»"`},
		{"a pillar in YAML text is learned, but not its keys", "state.apply", `["pillar={database: swordfish99, 'hostname': 'a long phrase'}"]`,
			`"database «swordfish99» hostname «a long phrase»"`},
		{"a version or a plain word in a pillar is not looked for", "state.apply",
			`[{"__kwarg__": true, "pillar": {"version": "2.14.0-rc1", "service": "payments", "db_password": "swordfish"}}]`,
			`"migrating payments to 2.14.0-rc1 with «swordfish»"`},
		{"a dry run shows all that a command would do", "state.apply", `[]`,
			`{"cmd_|-a_|-TOKEN=«x»;reboot_|-run": {"name": "TOKEN=«x»;reboot", "__run_num__": 0,
			"comment": "Command \"TOKEN=«x»;reboot\" would have been executed"}}`},
		{"a known secret leaves a state's own fields", "state.apply", `[{"__kwarg__": true, "pillar": {"a": "webserver7"}}]`,
			`{"__sls__": "webserver7", "comment": "«webserver7»", "result": true}`},
		{"a known secret leaves an event's own fields", "state.apply", `[{"__kwarg__": true, "pillar": {"a": "web01.example"}}]`,
			`{"jid": "1", "id": "web01.example", "minions": ["web01.example"], "return": "«web01.example»"}`},
		{
			"a secret is known in its escaped forms", "x.y", `["password=a b\"c'd/e"]`,
			`["«a+b%22c%27d%2Fe»", "«a b\\\"c'd/e»", "«a b\"c'\"'\"'d/e»"]`,
		},
		{"a secret is known line by line", "x.y", `[{"__kwarg__": true, "secret": "first line of the secret\nsecond line of the secret"}]`,
			`"+«first line of the secret»\n+«second line of the secret»"`},
		{"a secret that a map names goes from its other texts", "x.y", `[]`, `{"a": ["is «hunter2»"], "b": {"secret": "«hunter2»"}}`},
		{"overlapping secrets leave no piece", "x.y", `["password=abcdefgh12", "token=efgh123456"]`, `"«abcdefgh123456»"`},
		{"a positional secret is learned", "shadow.set_password", `["bob", "$6$salt$hash"]`, `"usermod: «$6$salt$hash» is invalid"`},
		{"secret names hide their values", "x.y", `[]`, `{"Password": "«a»", "apiKey": "«b»", "X-Api-Key": "«c»", "mysql.pass": "«d»",
			"private_key": "«e»", "secrets": {"a": ["«f»"], "on": true}, "P4PASSWD": "«g»", "passphrase": "«h»", "Authorization": "«i»"}`},
		{"a neighbouring field can name a secret", "x.y", `[]`, `[{"name": "DB_PASSWORD", "value": "«a»"}, {"Value": "«b»", "Key": "token"},
			{"name": "DB_HOST", "value": "db"}, {"name": "DB_PASSWORD", "valueFrom": {"name": "db"}}, {"name": "PWD", "value": "/root"}]`},
		{"some names hide only a value of their form", "x.y", `[]`, `[{"wsrep_sst_auth": "sst:«x»", "encrypt": "«pUqJrVyVRj5jsiYEkM/tFQ==»"},
			{"proxy_auth": "localhost:8080", "encrypt": "required"}]`},
		{"names that only look secret do not", "x.y", `[]`, `{"key": "a", "password_file": "/a", "token_expire": 1, "passed": "a", "bypass": "a",
			"PWD": "/root", "password": true, "token": null, "secret": "", "passwd": "x", "pass": "2",
			"/etc/passwd": "abc", "pillar": ["pillar.mine"]}`},
		{"a list of packages is no list of secrets", "pkg.list_pkgs", `[]`, `{"libsecret": "0.20.5-3", "pass": "1.7.4-6"}`},
		{
			"a minion may have a secret-looking name", "state.orchestrate", `[]`,
			`{"vault-token": {"test_|-a_|-a_|-nop": {"comment": "Success!"}}}`,
		},
		{"an argv is read as a command", "x.y", `[]`,
			`[["tool", "--password", "«a b»", "c"], ["/bin/mysql", "-p«x»", "-p", "db"], ["mkdir", "-p", "x"],
			["sshpass", "-p", "«x»", "ssh", "-p", "22"], ["curl", "-u", "a:«b»"], ["tool", "--token=«a b»"], ["tool", "--token", "--other"]]`},
		{"an event's arguments are masked by its own function", "", `[]`,
			`{"fun": "shadow.set_password", "fun_args": ["bob", "«hash1234»"], "return": "«hash1234»", "jid": "1"}`},
		{
			"an event's pillar is masked", "", `[]`,
			`{"fun": "state.apply", "arg": ["web", {"__kwarg__": true, "pillar": {"a": "«b»"}}, "pillar=«{a: b}»"]}`,
		},
	} {
		t.Run(c.claim, func(t *testing.T) {
			masker := redact.New(c.function, parse(t, c.args).([]any), nil)
			check(t, c.result, masker.Value)
		})
	}
}

func TestBusArguments(t *testing.T) {
	for _, c := range []struct{ claim, function, args string }{
		{"ordinary arguments stay", "state.apply", `["web", "test=True", 1, {"__kwarg__": true, "saltenv": "base"}]`},
		{"a keyword text is masked to its end", "x.y", `["password=«a b»", "key=value"]`},
		{"a variable before a command leaves the command", "cmd.run", `["P4PASSWD=«x» p4 sync"]`},
		{"a secret keyword goes from the command too", "cmd.run", `["echo «hunter2»", {"__kwarg__": true, "env": {"DB_PASSWORD": "«hunter2»"}}]`},
		{"so does one in lower case", "cmd.run", `["password=«x»;other-command"]`},
		{"a header leaves the next command", "cmd.run", `["echo Authorization: «x»; other-command"]`},
		{"a substitution is no secret", "cmd.run", `["PASSWORD=\"$(other-command)\" true"]`},
		{"nor is it in a keyword", "cmd.run", `[{"__kwarg__": true, "cmd": "TOKEN=«x»|other-command"}]`},
		{"a wrapped command is a command", "state.single", `["cmd.run", "name=tool --token «x»&other-command"]`},
		{"a secret that is a command too hides only itself", "cmd.run", `["token=«mkfs.ext4»; sudo mkfs.ext4 /dev/sda"]`},
		{"a keyword cannot hide a command", "cmd.run", `["true; rm -r /srv", {"__kwarg__": true, "password": "«; rm -r /srv»"}]`},
		{"nor a substitution", "cmd.run", "[\"`mkfs.ext4`\", \"password=«`mkfs.ext»\"]"},
		{"nor a plain word", "cmd.run", `["rm -r /srv/payments", {"__kwarg__": true, "password": "«payments»"}]`},
		{"an argv's word may be a whole command", "cmd.run", `[["sh", "-c", "--token=«x»; other-command"]]`},
		{"a password outside a command may hold any sign", "git.clone", `["/srv", "https://bob:«a;b&c»@example.com/a.git"]`},
		{"a subcommand makes an option secret", "cmd.run", `[["docker", "login", "-p", "«x»"], ["docker", "run", "-p", "80:80"]]`},
		{"a password has a position", "shadow.set_password", `["bob", "«x»"]`},
		{"a password may look like a keyword", "shadow.set_password", `["bob", "«abc=def»"]`},
		{"keywords do not count as positions", "shadow.set_password", `["root=/mnt", "«bob»", "«x»"]`},
		{"a wrapped function keeps its position", "runner.salt.cmd", `["shadow.set_password", "bob", "«x»"]`},
		{"a token that is being revoked is a secret", "cache.flush", `[{"__kwarg__": true, "bank": "tokens", "key": "«abc»"}]`},
		{"another cache key is not", "cache.flush", `[{"__kwarg__": true, "bank": "grains", "key": "web1"}]`},
		{"a grain with a secret name is a secret", "grains.setval", `["db_password", "«x»"]`},
		{"another grain is not", "grains.setval", `["role", "web"]`},
		{"all that goes into a vault is secret", "vault.write_secret", `["secret/db", "user=«bob»", {"__kwarg__": true, "dsn": "«x»"}]`},
	} {
		t.Run(c.claim, func(t *testing.T) {
			check(t, c.args, func(args any) any { return redact.New(c.function, args.([]any), nil).BusArguments(args.([]any)) })
		})
	}
}

func TestScalarsOfEveryTypeAreMasked(t *testing.T) {
	kwargs := parse(t, `{"pillar": {"a": 1, "b": true, "c": [null]}, "password": 123456, "test": true}`).(value.Map)
	masker := redact.New("state.apply", nil, kwargs)
	_, got := masker.Arguments(nil, kwargs)
	if want := `{"pillar":{"a":"********","b":true,"c":["********"]},"password":"********","test":true}`; encode(got) != want {
		t.Errorf("got %s, want %s", encode(got), want)
	}
	result := masker.Value([]any{int64(123456), int64(1), []byte("\xff token=abc")}).([]any)
	if result[0] != redact.Mask || result[1] != int64(1) || string(result[2].([]byte)) != "\xff token="+redact.Mask {
		t.Errorf("got %q", result)
	}
}

func TestMaskedKeysStayUniqueAndKeepFourParts(t *testing.T) {
	got := (*redact.Masker)(nil).Value(parse(t, `{"cmd_|-a_|-x --token 7_|-run": 1, "cmd_|-a_|-x --token 2_|-run": 2,
		"cmd_|-a_|-x --token ********_|-run": 3}`))
	want := `{"cmd_|-a_|-x --token ******** (2)_|-run":1,"cmd_|-a_|-x --token ******** (3)_|-run":2,"cmd_|-a_|-x --token ********_|-run":3}`
	if encode(got) != want {
		t.Errorf("got %s, want %s", encode(got), want)
	}
}

func TestAResultWithoutSecretsIsNotCopied(t *testing.T) {
	result := parse(t, ordinaryStates).(value.Map)
	masker := redact.New("state.apply", []any{"password=hunter2"}, nil)
	if got := masker.Value(result).(value.Map); &got[0] != &result[0] {
		t.Error("the result was copied")
	}
}

func TestASecretOfOneResultDoesNotReachTheNext(t *testing.T) {
	masker := redact.New("cmd.run", []any{"password=hunter2"}, nil)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			masker.Text("token=elsewhere1")
			if got := masker.Text("elsewhere1 hunter2"); got != "elsewhere1 "+redact.Mask {
				t.Errorf("got %q", got)
			}
		})
	}
	wg.Wait()
}

func TestHideAllLeavesOnlyKeywordNames(t *testing.T) {
	check(t, `[["«a»", "«b=c»", {"__kwarg__": true, "d": "«e»"}], {"f": "«g»"}]`, func(input any) any {
		args, kwargs := redact.HideAll(input.([]any)[0].([]any), input.([]any)[1].(value.Map))
		return []any{args, kwargs}
	})
}

func TestSensitive(t *testing.T) {
	for call, want := range map[string]bool{
		"local pillar.items": true, "local config.get": true, "local sdb.get": true, "local vault.read_secret": true,
		"local shadow.info": true, "local environ.items": true, "local x509.create_private_key": true,
		"local test.ping,pillar.items": true, "local saltutil.wheel key.gen": true,
		"wheel key.gen": true, "wheel key.gen_accept": true, "wheel config.values": true, "wheel wheel.key.gen": true,
		"runner pillar.show_pillar": true, "runner cache.pillar": true, "runner auth.mk_token": true,
		"runner salt.cmd pillar.items": true, "runner salt.execute * fun=pillar.get": true,
		"local test.ping": false, "local state.apply pillar.items": false, "local saltutil.refresh_pillar": false,
		"wheel key.list_all": false, "runner cache.grains": false, "runner salt.cmd test.ping": false,
	} {
		words := strings.Fields(call)
		var args []any
		for _, word := range words[2:] {
			args = append(args, word)
		}
		if got := redact.Sensitive(words[0], words[1], args); got != want {
			t.Errorf("Sensitive(%s) = %v", call, got)
		}
	}
}

func TestNoSecretSurvivesAnywhereInAResult(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	forms := []string{"p4 --p4Passwd %s", "x --password='%s' y", "mysql -p%s db", "TOKEN=%s make", `{"secret": "%s"}`, "curl -u a:%s h"}
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`Q[0-9][a-zA-Z0-9!@#%^*+/=_]{6,20}`).Draw(t, "secret")
		command := strings.Replace(rapid.SampledFrom(forms).Draw(t, "form"), "%s", secret, 1)
		noise := rapid.String().Draw(t, "noise")
		result := value.MapOf(noise+secret, []any{noise + secret + noise}, "cmd_|-"+secret+"_|-"+command+"_|-run", value.MapOf("name", command))
		if got := encode((*redact.Masker)(nil).Value(result)); strings.Contains(got, secret) {
			t.Fatalf("the secret is left in %s", got)
		}
	})
}

func BenchmarkOrdinaryStates(b *testing.B) {
	result := parse(b, ordinaryStates)
	masker := redact.New("state.apply", []any{"password=hunter2"}, nil)
	b.SetBytes(int64(len(ordinaryStates)))
	b.ReportAllocs()
	for b.Loop() {
		masker.Value(result)
	}
}
