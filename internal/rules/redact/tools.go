package redact

import "strings"

// tool describes a program that takes a secret through an option with an innocent name.
type tool struct {
	flag         string
	attachedOnly bool // "-p x" asks for the password, and x is something else
	withUser     bool // the value is user:password, and --user is the same option
	wraps        bool // another command follows, whose options are its own
}

func toolNamed(name string) tool {
	switch name {
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mysqlshow",
		"mariadb", "mariadb-dump", "mariadb-admin", "7z", "7za", "unrar":
		return tool{flag: "-p", attachedOnly: true}
	case "sshpass":
		return tool{flag: "-p", wraps: true}
	case "useradd", "usermod", "mongo", "mongosh", "mongodump", "mongorestore":
		return tool{flag: "-p"}
	case "curl", "curl.exe":
		return tool{flag: "-u", withUser: true}
	case "p4", "p4.exe", "sqlcmd", "ipmitool", "unzip":
		return tool{flag: "-P"}
	case "redis-cli":
		return tool{flag: "-a"}
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldappasswd":
		return tool{flag: "-w"}
	}
	return tool{}
}

// owns reports that word is the tool's option for a secret, perhaps with the value attached.
func (t tool) owns(word string) bool {
	return t.flag != "" && strings.HasPrefix(word, t.flag) || t.isLong(word)
}

// isLong reports a spelling that has no value attached: --user, or a bundle such as -su.
func (t tool) isLong(word string) bool {
	if !t.withUser || len(word) < 3 || word[0] != '-' {
		return false
	}
	return word == "--user" || word == "--proxy-user" || strings.TrimLeft(word[1:], "sSfLkvi") == "u"
}

func (t tool) afterSecret() tool {
	if t.wraps {
		return tool{}
	}
	return t
}

// secretOffset says where in the option's value the secret begins.
func (t tool) secretOffset(argument string) int {
	if !t.withUser {
		return 0
	}
	if user, password, found := strings.Cut(argument, ":"); found && password == "" {
		return 0 // "KEY:" is how an API key goes in the user's place
	} else if found {
		return len(user) + 1
	}
	return len(argument)
}

// commandLine follows a list whose items may be the words of a command.
type commandLine struct {
	tool    tool
	pending bool // the last word was an option whose value is secret
	owner   tool // the tool whose option that was, if any
}

// next takes a word and says where a secret begins in it: at len(word) if none does.
func (c *commandLine) next(word string) int {
	pending, owner := c.pending, c.owner
	c.pending, c.owner = false, tool{}
	switch current := c.tool; {
	case pending && !strings.HasPrefix(word, "--"):
		return owner.secretOffset(word)
	case !strings.HasPrefix(word, "-"):
		if named := toolNamed(word[strings.LastIndexByte(word, '/')+1:]); named.flag != "" {
			c.tool = named
		}
	case current.owns(word):
		c.tool = current.afterSecret()
		if word != current.flag && !current.isLong(word) {
			return len(current.flag) + current.secretOffset(word[len(current.flag):])
		}
		c.pending, c.owner = !current.attachedOnly, current
	default:
		c.pending = !strings.ContainsAny(word, "= ") && secretName(word)
	}
	return len(word)
}
