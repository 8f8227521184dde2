package redact_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/rules/redact"
)

// marked shows a secret between « and », so that a case is both the input and the expectation.
var marked = regexp.MustCompile(`(?s)«.*?»`)

func unmark(text string) (input, want string) {
	return strings.NewReplacer("«", "", "»", "").Replace(text), marked.ReplaceAllString(text, redact.Mask)
}

var textsWithSecrets = []string{
	`p4 --p4Passwd «x» sync`,
	`Command "p4 --p4Passwd «hunter2»" run`,
	`P4PASSWD=«abc» p4 sync`,
	`export AWS_SECRET_ACCESS_KEY=«wJalr/K7+x»; make`,
	`tool --password=«x» --user=bob`,
	`tool --password '«a b»' --verbose`,
	`tool --password "«a \" b»" --verbose`,
	`tool --password '«it'\''s»' --verbose`,
	`tool --password «a\ b» --verbose`,
	`tool --password «-starts-with-dash»`,
	`tool --password «p;a|s,s"w» next`,
	`tool --password '«never closed»`,
	"tool --api-key \\\n  «abc» \\\n  --other",
	`tool -token «abc»`,
	`java -Ddb.password=«abc» -jar x.jar`,
	`net use /password:«abc» x`,
	`mysql -u root -p«s3cr3t» db`,
	`/usr/bin/mysqldump -p'«a b»' db`,
	`mysql -p«!bang» db`,
	`sshpass -p «x» ssh -p 22 host`,
	`sshpass -p«x» ssh -p 22 host`,
	`curl -u a:«b» https://example.com`,
	`curl -su 'a:«b c»' https://example.com`,
	`curl --user=a:«b» https://example.com`,
	`curl -u «sk_live_1:» https://example.com`,
	`p4 -u bob -P «x» sync`,
	`redis-cli -a «x» ping`,
	`curl -H "Authorization: Bearer «abc.def»" -X POST`,
	`curl -H 'X-Auth-Token: «abc»' url`,
	`{'Authorization': 'Basic «dXNlcg==»', 'Accept': 'x'}`,
	"Authorization: «Digest username=\"a\", response=\"b\"»\nHost: x",
	`sent Bearer «eyJhbGciOiJIUzI1NiJ9.e30.abc» twice`,
	`{'password': '«x»', 'user': 'bob'}`,
	`{u'password': u'«x»'}`,
	`{"api_key":"«a b»","n":1}`,
	`{"token": «12345», "n": 1}`,
	`{"secrets": «{"a": "}", "b": [1]}», "n": 1}`,
	`{"body": "{\"password\": \"«a b»\", \"n\": 1}"}`,
	`{"cmd":"login password=«x»","n":1}`,
	`['tool', '--password', '«a b»', 'next']`,
	`['mysql', '-p«abc»', 'db']`,
	`['sshpass', '-p', '«abc»', 'ssh']`,
	`connect(host='h', password='«x»')`,
	`connect(password=«x»)`,
	`:password => "«x»"`,
	`Server=db;Pwd=«abc»;Uid=sa`,
	`https://example.com/hook?token=«abc»&page=2`,
	`git clone https://bob:«p@ss»@example.com/a.git`,
	`postgres://bob:«a/b»@db:5432/app`,
	`redis://:«abc»@cache`,
	`https://«ghp_0123456789abcdefghij»@example.com/a.git`,
	`salt-call state.apply pillar='«{"a": "b"}»' test=True`,
	"--- \n+++ \n-password = «old one»\n+password = «new one»\n port = 5432",
	"db:\n  password: «correct horse»\n  user: bob",
	"db:\n  password: '«it''s»'\n",
	"private_key: |\n  «AAAA\n  BBBB»\nnext: 1",
	`Invalid token: «abc123xyz»`,
	"-----BEGIN RSA PRIVATE KEY-----\n«MIIE\nabcd»\n-----END RSA PRIVATE KEY-----\nrest",
	"+-----BEGIN OPENSSH PRIVATE KEY-----\n«+b3Bl cut short»",
	`cmd_|-id_|-p4 --p4Passwd «x»_|-run`,
	`login --password «hunter2» said: «hunter2» is wrong, unlike hunter22`,
	"ldap_authtok = «str, None»\nldap_uri = str, None",
	`«s3cr3t-value» came before token=«s3cr3t-value»`,
}

var ordinaryTexts = []string{
	"password expired", "Invalid token provided", "Invalid token: expired", "Unexpected token: }",
	"mkdir -p x", "ssh -p 22 host", "mysql -p db", "mysql -P3306 db", `Command "mysql -p" run`,
	"mysql db; mkdir -pv x", "find /var/lib/mysql -print", "docker run --name mysql -p3306:3306 img",
	"curl -u bob https://example.com", "sort -u a:b",
	"key=value", "password_file=/etc/x", "token_expire: 43200", "passed=3 bypass=yes compass=north",
	"PWD=/home/bob OLDPWD=/tmp", "use_token=true", "'password': None", "password=", `password=""`,
	"Access denied for user 'root'@'localhost' (using password: YES)",
	"passwd: password updated successfully", "passwd:         files systemd", "/etc/passwd: ASCII text",
	"Unpacking base-passwd:amd64 (3.6.1) ...", "File /etc/passwd is in the correct state",
	"bob ALL=(ALL) NOPASSWD: /usr/bin/apt", "PasswordAuthentication no", "[sudo] password for bob: ",
	`read -p "Password: " answer`, "Enter password: \nWelcome", "--- PASS: TestLogin (0.00s)",
	"proxy_pass = http://backend", "adduser --disabled-password bob", "psql --no-password app",
	"docker login --password-stdin registry", "tool --password --verbose", "Use --password to log in",
	"if token == expected:", "Token::new()", "Authorization error occurred.",
	"https://example.com:8443/users/a@b", "ssh://git@example.com/a.git", "http://[::1]:80/a@b",
	"http://a.example:80,bob@example.com", "git@example.com:a/b.git", "salt://nginx/files/site.conf",
	"-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
	"-----BEGIN PUBLIC KEY-----\nMIIB\n-----END PUBLIC KEY-----",
	`Authentication failure of type "token" occurred.`, "'shadow.set_password' is not available.",
	"Rendering SLS 'base:db' failed: Jinja variable 'dict object' has no attribute 'password'",
}

func TestTextMasksSecrets(t *testing.T) {
	var masker *redact.Masker
	for _, text := range textsWithSecrets {
		input, want := unmark(text)
		if got := masker.Text(input); got != want {
			t.Errorf("Text(%q)\n got %q\nwant %q", input, got, want)
		}
		if again := masker.Text(want); again != want {
			t.Errorf("masking %q a second time gave %q", want, again)
		}
	}
}

func TestTextLeavesOrdinaryOutputAlone(t *testing.T) {
	var masker *redact.Masker
	for _, text := range ordinaryTexts {
		if got := masker.Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

// Salt trims long output, so any construct may be cut short, and meet any other.
func TestAKnownSecretGoesFromAnySpliceOfTexts(t *testing.T) {
	const secret = "Zq7-kn0wn-secret"
	random, texts := rand.New(rand.NewPCG(1, 1)), slices.Concat(textsWithSecrets, ordinaryTexts)
	piece := func() string {
		text, _ := unmark(texts[random.IntN(len(texts))])
		text = text[:random.IntN(len(text)+1)]
		return text[random.IntN(2)*random.IntN(len(text)+1):]
	}
	for range 2_000 {
		text := piece() + piece() + piece()
		masker := redact.New("cmd.run", []any{text, "pillar=" + text, "password=" + secret}, nil)
		if got := masker.Text(piece() + secret + text); strings.Contains(got, secret) {
			t.Fatalf("the request's secret is left in %q", got)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, text := range slices.Concat(textsWithSecrets, ordinaryTexts) {
		input, _ := unmark(text)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "Zq7-kn0wn-secret"
		masker := redact.New("cmd.run", []any{text, "pillar=" + text, "password=" + secret}, nil)
		got := masker.Text(text + secret + text)
		if strings.Contains(got, secret) {
			t.Errorf("the request's secret is left in %q", got)
		}
		if got := masker.Text(text); got != text && !strings.Contains(got, redact.Mask) {
			t.Errorf("%q became %q, which shows no mask", text, got)
		}
	})
}

// BenchmarkText includes texts that would make a careless scanner read them again and again.
func BenchmarkText(b *testing.B) {
	for name, piece := range map[string]string{
		"ordinary": "Setting up libssl3:amd64 (3.0.11-1~deb12u2) ...\n",
		"brackets": "token={ ", "quotes": `token=\"a `, "urls": "a://b:c", "colons": "token:", "flags": "--token ",
		"blocks": "token: |\n", "prose": "a token: { ", "bearer": "Bearer ", "curl": "curl -u[", "nested": `token={"`,
	} {
		text := strings.Repeat(piece, 1<<20/len(piece))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				(*redact.Masker)(nil).Text(text)
			}
		})
	}
}
