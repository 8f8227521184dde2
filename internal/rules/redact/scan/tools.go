package scan

import (
	"slices"
	"strings"
)

// tool describes how programs take a secret that has no telling name. Lists are words apart by blanks.
type tool struct {
	programs string
	// after lists words of which one must come first, such as a subcommand.
	after string
	// option lists the spellings of the option that takes the secret. One of a single letter may have it attached.
	option string
	// operand counts from 1 to the secret among the words that follow after, in place of an option.
	operand int
	// valueOptions is set if options and key=value may stand where the operand does. It lists the options that take a value.
	valueOptions string
	// separator stands between a user's name and the secret, if the value has both.
	separator string
	// attachedOnly means that "-p x" asks for the password, and x is something else.
	attachedOnly bool
	// wraps means that another command follows, whose options are its own.
	wraps bool
	// logsIn means that its first operands are Oracle's user/password@database.
	logsIn bool
}

var tools = []tool{
	{programs: "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow", option: "-p", attachedOnly: true},
	{programs: "mariadb mariadb-dump mariadb-admin 7z 7za unrar", option: "-p", attachedOnly: true},
	{programs: "mysqladmin mariadb-admin", after: "password", operand: 1},
	{programs: "sshpass", option: "-p", wraps: true},
	{programs: "useradd usermod mongo mongosh mongodump mongorestore cqlsh", option: "-p"},
	{programs: "docker podman buildah skopeo nerdctl helm oc az cf", after: "login", option: "-p"},
	{programs: "curl curl.exe", option: "-u --user --proxy-user -su -sSu -ku -sku -Lu -fu -vu -iu", separator: ":"},
	{programs: "smbclient rpcclient smbcacls smbcquotas smbget smbtree samba-tool net winexe", option: "-U --user", separator: "%"},
	{programs: "wbinfo", option: "-a --authenticate -K --krb5auth", separator: "%"},
	{programs: "p4 p4.exe sqlcmd ipmitool zip unzip mosquitto_pub mosquitto_sub", option: "-P"},
	{programs: "snmpwalk snmpget snmpgetnext snmpset snmpbulkwalk snmpbulkget snmptable snmpstatus", option: "-A -X -c"},
	{programs: "snmptrap snmpinform snmpdf snmpdelta snmpnetstat snmpusm snmpvacm net-snmp-create-v3-user", option: "-A -X -c"},
	{programs: "sqlplus sqlplus64 sqlplus.exe sqlldr expdp impdp rman dgmgrl", logsIn: true},
	{programs: "redis-cli", option: "-a"},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami", option: "-w"},
	{programs: "slappasswd", option: "-s"},
	{programs: "openssl", after: "enc", option: "-k"},
	{programs: "htpasswd", after: "-b -bc -cb -bB -Bb -bm -bs -bcB -cbB -Bbc", operand: 3},
	{programs: "htpasswd", after: "-nb -bn -nbB -Bbn -nbm -nbs", operand: 2},
	{programs: "rabbitmqctl", after: "add_user change_password authenticate_user", operand: 2},
	{programs: "net net.exe", after: "user", operand: 2},
	{
		programs: "vault vault.exe bao", after: "login unseal unwrap", operand: 1,
		valueOptions: "-method -path -address -namespace -ns -format -field -ca-cert -ca-path -client-cert -client-key -tls-server-name",
	},
}

// program is all that is known of one program.
type program struct {
	name  string
	first *tool // holds from its name on
	later wordTable[*tool]
}

var programs wordTable[*program]

func init() {
	for i := range tools {
		t := &tools[i]
		knownWords.add(t.programs, struct{}{})
		for name := range strings.FieldsSeq(t.programs) {
			if programs.find(name) == nil {
				programs.add(name, &program{name: name})
			}
			if p := programs.find(name); t.after == "" {
				p.first = t
			} else {
				p.later.add(t.after, t)
			}
		}
	}
}

// attachedAt returns the length of the option at the start of word, or 0 if word is not the tool's option.
func (t *tool) attachedAt(word string) int {
	if t == nil || t.option == "" || !strings.HasPrefix(word, "-") {
		return 0
	}
	for spelling := range strings.FieldsSeq(t.option) {
		if word == spelling || len(spelling) == len("-p") && strings.HasPrefix(word, spelling) {
			return len(spelling)
		}
	}
	return 0
}

// takesValue reports an option that the next word belongs to.
func (t *tool) takesValue(option string) bool {
	return slices.Contains(strings.Fields(t.valueOptions), "-"+strings.TrimLeft(option, "-"))
}

// isKeyValue tells username=bob from base64, which has "=" only at its end.
func isKeyValue(word string) bool { return strings.Contains(strings.TrimRight(word, "="), "=") }

// secretOffset says where in the option's value the secret begins.
func (t *tool) secretOffset(argument string) int {
	if t == nil || t.separator == "" {
		return 0
	}
	user, password, found := strings.Cut(argument, t.separator)
	switch {
	case !found:
		return len(argument)
	case password == "":
		return 0 // "KEY:" is how an API key goes in the user's place
	}
	return len(user) + len(t.separator)
}

// CommandLine follows the words of a command. The zero value is ready.
type CommandLine struct {
	program string
	tool    *tool
	// untilSecret counts the operands up to the secret one. It is 0 if none is awaited.
	untilSecret int
	owner       *tool // the tool that awaits it, if any
}

// noteProgram takes a word that may name a program.
func (c *CommandLine) noteProgram(word string) {
	if p := programs.find(word); p != nil {
		c.program, c.tool = p.name, p.first
	}
}

// noteSubcommand takes a word that may bring another tool of the program into play.
func (c *CommandLine) noteSubcommand(word string) bool {
	if c.program == "" {
		return false
	}
	t := programs.find(c.program).later.find(word)
	if t != nil {
		c.tool = t
	}
	return t != nil
}

// noteOption is [tool.attachedAt] for the tool in play. The program's own option holds after a subcommand too.
func (c *CommandLine) noteOption(word string) int {
	if length := c.tool.attachedAt(word); length > 0 || c.program == "" {
		return length
	}
	first := programs.find(c.program).first
	length := first.attachedAt(word)
	if length > 0 {
		c.tool = first
	}
	return length
}

// takeOption returns the tool whose option has just been read.
func (c *CommandLine) takeOption() *tool {
	t := c.tool
	if t.wraps {
		c.program, c.tool = "", nil
	}
	return t
}

// Next takes an item of a list that may be an argv, and says where a secret begins in it: at
// len(word) if none does.
func (c *CommandLine) Next(word string) int {
	if c.tool != nil && c.tool.logsIn && !leadsToLogin(word) {
		if at := oraclePasswordAt(word); at < len(word) {
			return at
		}
		c.program, c.tool = "", nil
	}
	amongOptions := c.untilSecret == 1 && c.owner != nil && c.owner.valueOptions != ""
	switch {
	case amongOptions && strings.HasPrefix(word, "-"):
		if c.owner.takesValue(word) {
			c.untilSecret++
		}
		return len(word)
	case amongOptions && isKeyValue(word), strings.HasPrefix(word, "--"):
		c.untilSecret = 0
	}
	if c.untilSecret > 0 {
		if c.SkipOperand() {
			return c.owner.secretOffset(word)
		}
		return len(word)
	}
	switch length := c.noteOption(word); {
	case length > 0 && length < len(word):
		return length + c.takeOption().secretOffset(word[length:])
	case length > 0:
		c.owner = c.takeOption()
		if !c.owner.attachedOnly {
			c.untilSecret = 1
		}
	case c.noteSubcommand(word):
		c.untilSecret, c.owner = c.tool.operand, c.tool
	case !strings.HasPrefix(word, "-"):
		c.noteProgram(word[strings.LastIndexByte(word, '/')+1:])
	case !strings.ContainsAny(word, "= ") && SecretName(word):
		c.untilSecret, c.owner = 1, nil
	}
	return len(word)
}

// SkipOperand takes an item that is no text, and reports whether it is the secret.
func (c *CommandLine) SkipOperand() bool {
	isSecret := c.untilSecret == 1
	c.untilSecret = max(c.untilSecret-1, 0)
	return isSecret
}

// toolWord is [CommandLine.Next] for a word of a text.
func (s *scanner) toolWord(w word) int {
	if length := s.line.noteOption(w.text); length > 0 {
		return s.toolOption(w, length)
	}
	if s.line.noteSubcommand(w.text) {
		return s.toolOperand(w)
	}
	if programs.find(w.text) != nil && s.isCalled(w) {
		s.line.noteProgram(w.text)
		s.openQuote = 0
		if t := s.line.tool; t != nil && t.logsIn {
			return s.oracleLogins(w)
		}
	}
	return 0
}

// isCalled tells a program from a folder, a container or a user of the same name.
func (s *scanner) isCalled(w word) bool {
	before := s.text[:w.start]
	isData := s.at(w.start-1) == '/' && !strings.HasSuffix(before, "bin/") && !strings.HasSuffix(before, "./") ||
		strings.HasSuffix(before, "-name ") || strings.HasSuffix(before, "-user ") || s.line.tool != nil && strings.HasSuffix(before, " -u ")
	return !isData && (isBlank(s.at(w.end)) || isQuote(s.at(w.end)))
}

func (s *scanner) toolOption(w word, length int) int {
	t := s.line.takeOption()
	var secret extent
	switch {
	case length == len(w.text) && s.at(w.end) == '=':
		secret = s.operand(w.end+1, "")
	case length < len(w.text) || s.isAttached(w.end):
		secret = s.operand(w.start+length, "")
	case !t.attachedOnly:
		secret = s.nextArgument(w.end)
	}
	if t.secretOffset(s.textOf(secret)) > 0 {
		secret = s.afterUser(secret, t.separator)
	}
	return s.addNamed("", secret)
}

// isAttached tells the quote in -p'x' from the one that closes '-p' or "mysql -p".
func (s *scanner) isAttached(i int) bool {
	return !s.endsLine(i) && !isBlank(s.at(i)) && s.at(i) != ';' && !s.closesQuote(i)
}

// operandAfterOptions reads "vault login -no-print x", and leaves "vault login -method=ldap username=bob" alone.
func (s *scanner) operandAfterOptions(w word) int {
	const mostOptions = 12
	secret := s.nextWordOfCommand(w.end)
	for range mostOptions {
		if !strings.HasPrefix(s.textOf(secret), "-") {
			break
		}
		if s.line.tool.takesValue(s.textOf(secret)) {
			secret = s.nextWordOfCommand(secret.after())
		}
		secret = s.nextWordOfCommand(secret.after())
	}
	text := s.textOf(secret)
	isProse := s.reading == AsText && IsPlainWord(strings.TrimRight(text, ".:")) // vault login failed
	if text == "" || among(text[0], "-<>#") || s.has(secret.start, "2>") || isKeyValue(text) || isProse {
		return 0
	}
	return s.addNamed("", secret)
}

// nextWordOfCommand is [scanner.nextArgument] that takes an option too.
func (s *scanner) nextWordOfCommand(end int) extent {
	if i := s.skipBlanks(end); i > end && s.at(i) == '-' {
		return s.bare(i, "")
	}
	if next := s.nextArgument(end); !next.isEmpty() {
		return next
	}
	return between(end, end)
}

func (s *scanner) toolOperand(w word) int {
	if s.line.tool.valueOptions != "" {
		return s.operandAfterOptions(w)
	}
	secret := between(w.end, w.end)
	for range s.line.tool.operand {
		secret = s.nextArgument(secret.after())
		if secret.isEmpty() {
			return 0
		}
	}
	if option, ok := strings.CutPrefix(s.textOf(secret), "/"); ok && IsPlainWord(option) { // on Windows: net user bob /delete
		return 0
	}
	return s.addNamed("", secret)
}
