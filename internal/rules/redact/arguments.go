package redact

import (
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// keywordMarker marks the map that carries keyword arguments in Salt's list of arguments.
const keywordMarker = "__kwarg__"

type arguments struct {
	args   []any
	kwargs value.Map
}

func (p *pass) call(function string, args []any, kwargs value.Map) arguments {
	p.inRequest, p.inArguments = true, true
	defer p.readAs(readingOf(function))()
	maskedArgs, _ := p.positional(function, args)
	maskedKwargs, _ := p.keywords(secretParameter(function, args, kwargs), kwargs)
	return arguments{maskedArgs, maskedKwargs}
}

func (p *pass) positional(function string, args []any) ([]any, bool) {
	wasInArguments, wasCatalog := p.inArguments, p.catalog
	p.inArguments, p.catalog = true, false
	defer func() { p.inArguments, p.catalog = wasInArguments, wasCatalog }()
	defer p.readAs(readingOf(function))()

	secret := secretParameter(function, args, nil)
	command := argv{mayBeShell: true}
	position := -1
	return mapList(args, func(index int, arg any) (any, bool) {
		if keywords, ok := arg.(value.Map); ok && keywords.Has(keywordMarker) {
			return p.keywords(secret, keywords)
		}
		name, text, isKeyword := splitKeyword(arg)
		// A command may begin by setting a variable. The first argument of cmd.run is one for sure.
		mayBeCommand := position < 0 && strings.HasPrefix(function, "cmd.") || p.options.OnlyPositional && p.readsCommands()
		isKeyword = isKeyword && (!mayBeCommand || !strings.ContainsAny(text, " \t\n;&|<>`$"))
		if !isKeyword {
			position++
		}
		switch {
		case isKeyword && isPillar(name):
			masked := p.hidePillarText(text)
			return name + "=" + masked, masked != text
		case isKeyword && secret.named(name), isKeyword && secretKeyword(name, text):
			p.learn(text)
			p.text(name + "=" + text) // learns the value without its quotes
			return name + "=" + Mask, true
		// Both counts are tried, since a password may itself look like "k=v".
		case secret.at(index), !isKeyword && secret.at(position):
			return p.hide("", arg)
		}
		return p.word(&command, arg)
	})
}

func (p *pass) keywords(secret parameter, kwargs value.Map) (value.Map, bool) {
	hidden, hid := mapEntries(kwargs, func(entry value.Entry) (value.Entry, bool) {
		if !secret.named(entry.Key) {
			return entry, false
		}
		masked, changed := p.hide("", entry.Value)
		return value.Entry{Key: entry.Key, Value: masked}, changed
	})
	masked, changed := p.entries(hidden)
	return masked, hid || changed
}

func splitKeyword(arg any) (name, text string, ok bool) {
	whole, _ := arg.(string)
	name, text, ok = strings.Cut(whole, "=")
	return name, text, ok && scan.IsName(name) && name[0] != '-'
}

// secretKeyword tells password=a b, which is one value, from the command P4PASSWD=x p4 sync.
func secretKeyword(name, text string) bool {
	return scan.SecretName(name) && !scan.Harmless(name, text) && name != strings.ToUpper(name)
}

// parameter is a function's secret parameter, where the name alone does not give it away.
type parameter struct {
	position int    // counted from 1, so that the zero value is no parameter
	name     string // "*" for every keyword but the path
}

func (p parameter) at(index int) bool { return index+1 == p.position && p.position > 0 }

func (p parameter) named(name string) bool {
	return p.name != "" && name == p.name || p.name == "*" && name != "path" && name != keywordMarker
}

func secretParameter(function string, args []any, kwargs value.Map) parameter {
	function = bareFunction(function)
	switch function {
	case "shadow.gen_password", "auth.del_token", "cache.del_token":
		return parameter{position: 1}
	case "shadow.set_password", "user.setpassword", "rabbitmq.add_user", "rabbitmq.change_password",
		"rabbitmq.check_password", "mongodb.user_create", "influxdb.create_user", "influxdb.set_user_password",
		"pdbedit.create", "pdbedit.modify":
		return parameter{position: 2}
	case "mysql.user_create", "mysql.user_chpass", "mysql.user_exists", "webutil.useradd", "webutil.verify",
		"htpasswd.useradd", "system.join_domain":
		return parameter{position: 3}
	case "nacl.enc", "nacl.sealedbox_encrypt", "nacl.secretbox_encrypt":
		return parameter{1, "data"}
	case "sdb.set":
		return parameter{2, "value"}
	case "vault.write_secret", "vault.patch_secret", "vault.write_raw":
		return parameter{2, "*"}
	case "cache.flush", "cache.fetch": // on 3008, this is how a token is revoked
		if mentions(args, kwargs, "bank", func(bank string) bool { return bank == "tokens" }) {
			return parameter{2, "key"}
		}
	case "grains.setval", "grains.set", "environ.setval":
		if mentions(args, kwargs, "key", scan.SecretName) {
			return parameter{2, "val"}
		}
	case "salt.cmd":
		return wrappedParameter(args)
	}
	return parameter{}
}

// wrappedParameter shifts the secret parameter of the function that args begins with.
func wrappedParameter(args []any) parameter {
	if len(args) == 0 {
		return parameter{}
	}
	function, _ := args[0].(string)
	if bareFunction(function) == "salt.cmd" {
		return parameter{}
	}
	inner := secretParameter(function, args[1:], nil)
	if inner.position > 0 {
		inner.position++
	}
	return inner
}

// mentions reports whether a function's first parameter, however it is passed, passes test.
func mentions(args []any, kwargs value.Map, name string, test func(string) bool) bool {
	passes := func(v any) bool {
		text, ok := v.(string)
		return ok && test(strings.TrimPrefix(text, name+"="))
	}
	return passes(kwargs.Get(name)) || len(args) > 0 && passes(args[0]) || slices.ContainsFunc(args, func(arg any) bool {
		keywords, _ := arg.(value.Map)
		keyword, _, _ := splitKeyword(arg)
		return passes(keywords.Get(name)) || keyword == name && passes(arg)
	})
}

// bareFunction drops the client that events put before a runner's or a wheel's function.
func bareFunction(function string) string {
	if client, rest, _ := strings.Cut(function, "."); (client == "runner" || client == "wheel") && strings.Contains(rest, ".") {
		return rest
	}
	return function
}

// listsNames reports functions whose results are keyed by package or function.
func listsNames(function string) bool {
	return strings.HasPrefix(function, "sys.") || strings.HasPrefix(function, "pkg.list_") && function != "pkg.list_repos"
}
