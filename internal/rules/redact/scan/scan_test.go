package scan

import (
	"strings"
	"testing"
)

// show puts each secret that is found between « and ».
func show(text string, reading Reading) string {
	var out strings.Builder
	done := 0
	for _, span := range Find(text, reading) {
		out.WriteString(text[done:span.Start] + "«" + text[span.Start:span.End] + "»")
		done = span.End
	}
	return out.String() + text[done:]
}

var unmark = strings.NewReplacer("«", "", "»", "").Replace

func check(t *testing.T, reading Reading, marked ...string) {
	t.Helper()
	for _, want := range marked {
		if got := show(unmark(want), reading); got != want {
			t.Errorf("reading %d\n got %q\nwant %q", reading, got, want)
		}
	}
}

const shaHash = "$6$rounds=5000$Zk3/a.Q1$0bV9sXq2LmN8pR4tU7wYzA1cD5eF6gH/iJ.kL"

var files = map[string][]string{
	"INI": {
		"[client]\npassword = «a b;c»\nuser = bob", "password=«p&ss»", "db.password = «x» # the old one", "password= «Tr0ub4dor»",
		";password = «x»", `Password = "«a; b»"`, "ldap_default_authtok = «x»", "DB_PW=«x»",
	},
	"YAML": {"db:\n  password: «correct horse»\n  user: bob", "- token: «abc»", "private_key: |\n  «AAAA\n  BBBB»\nnext: 1"},
	"XML": {
		"<password>«a b»</password>", `<db:Password type="plain">«x»</db:Password>`, "<password><![CDATA[«a<b»]]></password>",
		`<user name="bob" password="«x»"/>`, `<add key="ClearTextPassword" value="«x»" />`, `<entry key="db.password">«x»</entry>`,
		"<name>db.password</name>\n  <value>«x»</value>", "<password>\n  «x»\n</password>",
	},
	"PHP": {
		`define('DB_PASSWORD', '«x»');`, `define( "AUTH_KEY", "«a;b $c»" );`, `$cfg['Servers'][$i]['password'] = '«x»';`,
		`$dbpass = "«x»";`, `'password' => '«x»',`,
	},
	"JSON": {`{"user": "bob", "password": "«a\"b»"}`},
	".netrc": {
		"machine example.com login bob password «swordfish»", "machine example.com\n  login bob\n  password «swordfish»\n",
		"default login bob password «x» account a", "+password «Tr0ub4dor»",
	},
	".pgpass": {"db.example.com:5432:app:bob:«x»", "@@\n-*:*:*:bob:«a\\:b»\n+localhost:*:*:bob:«c»\r\n"},
	"shadow": {
		"root:«" + shaHash + "»:19000:0:99999:7:::", "+bob:!«$y$j9T$F5Jx5fExrKuPp53xLKQ..1$X3DX6M94c7o.9ag»:19000::::::",
		"bob:«abJnggxhB/yWI»:19000:0:99999:7:::", "bob:«$apr1$r31.....$HqJZimcKQFAMYayBlzkrA/»",
	},
	"redis": {
		"requirepass «x»", `masterauth "«a b»"`, "@@\n-requirepass «old»\n+requirepass «new»", "user bob on >«x» ~* +@all",
		"sentinel auth-pass mymaster «x»",
	},
	"HAProxy": {"listen stats\n  stats auth admin:«x»\n  stats uri /", "+\tstats  auth  admin:«a:b» # ops", `stats auth "admin:«a b»"`},
	"Erlang": {
		`[{rabbit, [{default_user, <<"bob">>}, {default_pass, <<"«x»">>}]}].`, `{ password , "«a b»" }`,
		"{default_pass,\n  <<\"«x»\">>}",
	},
	"a name and a value": {
		"env:\n- name: DB_PASSWORD\n  value: «a b»\n- name: DB_HOST\n  value: db", "+  - name: API_TOKEN\r\n+    value: \"«x»\"\r\n",
		"   - name: DB_PASSWORD\n-    value: «old»\n+    value: «new»\n   - name: A", "- name: SECRET\n  value: |\n    «x»\n- name: A",
		`[{"name":"DB_PASSWORD","value":"«x»"},{"name":"A","value":"b"}]`, `{\"Name\": \"db.password\", \"Value\": \"«x»\"}`,
		"   \"name\": \"DB_PASSWORD\",\n-  \"value\": \"«old»\"\n+  \"value\": \"«new»\"", "- {name: DB_PASSWORD, value: «x»}",
		"set {\n  name  = \"db.password\"\n  value = \"«x»\"\n}",
	},
	"Postfix": {
		"[smtp.example.com]:587 bob@example.com:«x»", "@@\n-[mail.example.com] bob:«old»\n+smtp.example.com:465\tapikey:«a:b»\n",
		"bob@example.com bob@example.net:«x»", "smtp.example.com bob@example.com:«x»",
	},
	"DSN": {
		"app:«x»@tcp(db:3306)/app", `{"dsn":"app:«a:b@c'd»@unix(/run/my.sock)/app"}`, "DSN=app:«x»@tcp(db)/a",
		"mysql://a:«x»@tcp(db)/a",
	},
	"Galera": {"wsrep_sst_auth = sst:«x»", `+wsrep_sst_auth="sst:«a b»"`, "http_auth: bob@example.com:«x»", `"auth": "bob:«Tr0ub4dor»"`},
	"IPsec": {
		`10.0.0.1 10.0.0.2 : PSK "«a b»"`, `+bob : EAP "«x»"`, `bob : XAUTH "«x»" # road`, `%any: PSK "«x»"`, ": PSK «0sYWJj»",
	},
	"SNMP": {
		`createUser mon SHA "«a b»" AES "«y»"`, "-createUser -e 0x80 mon SHA-256 «x» AES256 «y»",
		"createUser mon MD5 «x» DES\nnext",
	},
	"Consul":     {`{"encrypt": "«pUqJrVyVRj5jsiYEkM/tFQ==»"}`, `encrypt = "«` + tokenBody + `abcdefg=»"`},
	"PgBouncer":  {`"app" "«md50123456789abcdef0123456789abcdef»"`, `+"app" "«SCRAM-SHA-256$4096:c2FsdA==$c3RvcmVk:c2VydmVy»"`},
	"keepalived": {"authentication {\n  auth_type PASS\n  auth_pass «1111»\n}"},
	"LDAP": {
		"rootpw «secret»", "bindpw «x»", "userPassword:: «e1NTSEF9YWJj»", "olcRootPW: «{SSHA}abc»",
		"hash «{SSHA}DkMTwBl+a/3DQTxCYEApdUtNXGgdUac3»", `syncrepl bindmethod=simple credentials=«x» retry="60 +"`,
	},
	"others": {
		`key "rndc" { algorithm hmac-sha256;` + "\n" + `  secret "«YWJj»"; };`, "user bob insecure-password «x»",
		"rocommunity «public» 10.0.0.0/8", "MYSQL_PASSWORD «swordfish»", "#BindPassword «swordfish»", "#dnpass = «x»", `DBRWPW="«x»"`,
		"node.session.auth.password_in = «x»", "password = «SELECT a horse»", `private_key="«pkcs11:id=1;pin-value=x»"`,
		`dovecotpw = "/usr/bin/tool --password «x»"`,
	},
}

func TestTheFormatsOfFiles(t *testing.T) {
	for format, cases := range files {
		t.Run(format, func(t *testing.T) { check(t, AsText, cases...) })
	}
}

// The vendors' prefixes stand apart here, so that no scanner of repositories takes these for real.
const tokenBody = "0aB1cD2eF3gH4iJ5kL6mN7oP8qR9sT0uV1wX"

var commands = []string{
	`ALTER USER bob WITH PASSWORD '«x»'`, `create role a password '«x»';`,
	`mysql -e "CREATE USER 'a'@'%' IDENTIFIED BY '«a;b»'; FLUSH PRIVILEGES" -p«x»`,
	`ALTER USER a IDENTIFIED WITH mysql_native_password BY '«x»'`, `SET PASSWORD FOR 'a'@'b' = '«x»'`, `SET PASSWORD = PASSWORD('«x»')`,
	`CREATE USER a IDENTIFIED BY «x»;`, `CREATE LOGIN a WITH PASSWORD = N'«x»'`,
	`echo bob:«x» | chpasswd`, `echo 'bob:«a&b»' | sudo chpasswd -e`, `chpasswd <<< "bob:«x»"`, "chpasswd <<EOF\na:«x»\nb:«y»\nEOF",
	`echo -n «x» | docker login --password-stdin`, `printf '%s\n' '«x»' | passwd --stdin bob`,
	`docker login -u bob -p «x» registry`, `htpasswd -bc /etc/users bob «x»`, `rabbitmqctl add_user bob '«a b»'`,
	`mysqladmin -u root password «x»`, `mysql -u mysql -p«x»`, `net user bob «x» /add`, `smbclient -U 'bob%«x»' //host/share`,
	`net ads join -U admin%«x»`, `net rpc join -Uadmin%«x» -S dc`, `net ads user --user=admin%«x»`, `samba-tool dns query -U 'a%«b c»'`,
	`wbinfo -a bob%«x»`, `mysqladmin password «x» -p«y»`, `echo 'stats auth admin:«x»' >> f`, `echo '{default_pass, <<"«x»">>}' > f`,
	`vault login «s.Zq7kn0wn»`, `vault login -no-print -address https://v '«Zq7kn0wn»' && other`, `vault operator unseal «a+b/Zq7=»`,
	`vault login -method=userpass username=bob password=«x»`, `vault login token=«x»`,
	`sqlplus scott/«x»@db`, `sqlplus -S -L 'sys/«a&b»@db as sysdba' @sql/a.sql b/c`, `sqlplus scott/"«a@b»"@db`,
	`expdp userid=scott/«x» a=b/c`,
	`rman target sys/«x»@a catalog rc/«y»@b`, `snmpwalk -v3 -u mon -a SHA -A «x» -x AES -X '«a b»' host`, `snmpget -v2c -c«x» host`,
	`subscription-manager register --org=1 --activationkey=«x»`, `tool --auth bob:«x»`, `tool -dsn 'app:«a&b»@tcp(db)/app'`,
	`consul agent -encrypt=«pUqJrVyVRj5jsiYEkM/tFQ==»`, `echo 'a b : PSK "«x»"' >> f`,
	`openssl rsa -passin pass:«x» -passout env:P`, `keytool -storepass «x»`, `redis-cli config set requirepass «x»`,
	`usermod -p '«` + shaHash + `»' bob`, `curl -u 'a:«b;c d»' https://example.com`, `psql 'postgres://a:«b&c»@db/app'`,
	`tool --password '«a;b|c$(d)»' next`, `tool --password '«it'\''s»' next`, `tool --password «a\;b» next`,
	`sh -c 'tool --password "«a;b»"'`, `echo "$(date)" && tool --password '«a&b»'`,
	"a «glsa_" + tokenBody + "»", "a «team.atlasv1." + tokenBody + "»", "curl hooks.slack.com/triggers/«T0/" + tokenBody + "»",
	"gh auth «ghp_" + tokenBody + "»", "vault login «hvs." + tokenBody + "»",
	"curl https://hooks.slack.com/services/«T0/B0/" + tokenBody + "»",
	"cat <<EOF\n-----BEGIN PRIVATE KEY-----\n«MIIE\nAb==»\n-----END PRIVATE KEY-----\nEOF",
	`echo Authorization: «x»; other-command`, `PASSWORD="$(other-command)" true`, "PASSWORD=`other-command` true",
	`PASSWORD=«x» other-command`, `PASSWORD= other-command`, `tool --password «x» && other-command`, `tool --password | other-command`,
	`tool --password "$DB_PASSWORD"`, `tool --password ${db}`, `PASSWORD=$(tool --token «x» get)`,
}

func TestCommandsAndStatements(t *testing.T) {
	check(t, AsText, commands...)
	check(t, AsCommand, commands...)
}

var disguisedCommands = []string{
	`PASSWORD=«x»;TOKEN=«y»|other`, `tool --password «x»>file`, `tool --password «x»$IFS`, `tool --password "«x»$(other)"`,
	`sh -c 'PASSWORD=«x»;other'`, `sh -c "tool --password '«x»$(other)'"`, `eval PASSWORD='«x»;other'`, `ssh host PASSWORD='«x» other'`,
	`echo PASSWORD='«x»; other' | sh`, `echo PASSWORD='«x»;other' | /bin/bash`,
	`echo "password='«x»";other;echo "'"`, `A='password='«x» other ''`,
	"# it's\necho 'password='«x»;other;''", "password: «x»;other", "password: |\n  other", "password = «x»\nother",
	"echo -----BEGIN PRIVATE KEY-----\nother\n-----END PRIVATE KEY-----", `a://b:«c»;other;@host`, `A={"token":«[,» other ]`,
	`a:«b»;other;c@tcp(d)`, `sqlplus a/«b»;other@db`, `name=token value= other`, `x_auth= a:other`, "createUser a SHA «x»;other AES y",
	"echo `echo password='«x»`;other;`'`",
}

func TestACommandCannotPassForASecret(t *testing.T) { check(t, AsCommand, disguisedCommands...) }

var ordinary = []string{
	"PasswordAuthentication no", "PermitEmptyPasswords no", "password requisite pam_deny.so", "password [success=1] pam_unix.so",
	"@@\n-password required pam_deny.so", "password expired", "PASS_MAX_DAYS 99999", "passwd: files", "password_encryption = md5",
	"root:x:0:0:root:/root:/bin/bash", "daemon:*:19000:0:99999:7:::", "2001:4860:abcd:1:2", "main.c:1234:5:error:x",
	"usage: tool <password> <file>", "<password/>", "<password></password>", `<input type="password" name="p">`,
	"private_key: /etc/ssl/private/site.key", "password: {{ pillar['db'] }}", "password = ${DB_PASSWORD}", "node-token: 1.2.3-1",
	"# the requirepass option is not needed", "users are identified by name", "docker run -p 80:80 image", "net user bob /delete",
	"openssl rsa -passin pass:`cat f`", "mysql -p`cat f`", "private_key = $dir/ca.key", `Secret = "%{sql:x}"`, `"--password" = { order = 2 }`,
	"password    requisite     pam_pwquality.so", "-password    requisite     pam_pwquality.so", "password\trequisite\t\tpam_pwquality.so",
	"@@\n--password   optional   pam_gnome_keyring.so", " -password   [success=1 default=ignore]   pam_unix.so",
	"machine a login b\npassword    requisite     pam_pwquality.so",
	"stats auth admin", "stats uri /a:b", `{password, "a": 1}`, "net ads join -U admin", "vault login", "vault login -",
	`vault login "$TOKEN"`, `vault login -address "cut short`, "docker login/logout",
	"vault login -method ldap username=bob", "vault login -method=oidc 2>&1", "vault login < file", "vault login $(cat f)",
	`"identity:get_token": "rule:admin_required"`, "factory = keystonemiddleware.auth_token:filter_factory", "ALL:!MD5:!PSK:!RC4:!ADH",
	"# password: Password for the key file", "# WPA-PSK = WPA pre-shared key", "set_password failed", "SSH_ASKPASS=ksshaskpass",
	`"container_secret:post": "a"`, "quota_secrets = -1", "# wpa_psk (dot11RSNAConfigPSKValue)", "secrets ~/.davfs2/secrets",
	"- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-secret\n      key: password\n- name: A\n  value: b",
	"- name: PASSWORD_FILE\n  value: a", "- name: DB_PASSWORD\n  value: $(OTHER)", "type: password\nvalue: a",
	"example.com smtp:[mail.example.com]:587", "mail.example.com relay:mx.example.com", "[main.c] warning:unused",
	"10.0.0.1:25 10.0.0.2:4431",
	"mail.example.com status:ok", "a.tar bob@example.com:backups", "app@tcp(db:3306)/app", "%s:%s@tcp(%s)/app", "listen tcp(80) a:b",
	"auth = pam:login", "proxy_auth = localhost:8080", "oauth: https://example.com", "smtp_auth = on", "a_auth = pkg.module:factory",
	`error: PSK "home" not found`, "method : EAP failed", "createUser adds a user", "createuser -s bob", `"app" "read only"`,
	`"encrypt": "required"`, "encrypt = /etc/consul/gossip/key1", "md5sum 0123456789abcdef0123456789abcdef", "auth_type = SCRAM-SHA-256",
	"sqlplus / as sysdba @sql/a.sql", "sqlplus /nolog > logs/out", "sqlplus scott@db", "sqlplus scott/$PW_A@db",
	"snmpwalk -a SHA -x AES -Cc h",
	"$c['checkPass'] = \"SELECT pass\n FROM users\";", `dovecotpw = "/usr/bin/doveadm pw"`, "plain[passwd=/etc/app/passwd,otp=./a]",
	"autopasswd = 1", "DBPassword: {Ref: DBPassword}", "smtp_pass = %p", `private_key="pkcs11:id=%01"`, "LDAP_CRYPTPW userPassword",
	`<mkpasswd operonly="yes">`, "# password: Case-sensitive, not hashed", "factory = heat.api.ec2token:EC2Token_factory",
	"echo a:b | sort", "awk '{print $1$2}'", "npm_config_registry_fallback_address", "Failed password for root from 10.0.0.1",
}

func TestOrdinaryLinesStay(t *testing.T) {
	check(t, AsText, ordinary...)
	check(t, AsCommand, ordinary...)
}

func TestAPlainWordIsATokenOnlyInACommand(t *testing.T) {
	check(t, AsCommand, "vault login «myroot»")
	check(t, AsText, "vault login failed: permission denied")
}

func TestTheWordsOfAnArgv(t *testing.T) {
	for _, want := range []string{
		"vault login -no-print -address https://v «x»", "vault login -method ldap username=bob", "net ads join -U admin%«x»",
		"net user bob «x»", "snmpwalk -A «x» -X «y» host", "sqlplus -s scott/«x@db» @a.sql b/c",
	} {
		var line CommandLine
		words := strings.Fields(unmark(want))
		for i, word := range words {
			if at := line.Next(word); at < len(word) {
				words[i] = word[:at] + "«" + word[at:] + "»"
			}
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
