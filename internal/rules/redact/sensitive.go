package redact

import (
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// Sensitive reports whether a function returns secrets as a matter of course, so that no
// pattern can be trusted to find them. The client is local, runner or wheel. A function that
// calls another, such as the runner salt.cmd, is judged by the names in args; pass keyword
// arguments in a trailing map for those to count too.
func Sensitive(client, function string, args []any) bool {
	own, wrapped := Functions(function, args)
	isSensitive := sensitiveLocal
	switch client {
	case "runner":
		isSensitive = sensitiveRunner
	case "wheel":
		isSensitive = sensitiveWheel
	}
	return slices.ContainsFunc(own, isSensitive) || slices.ContainsFunc(wrapped, func(name string) bool {
		return sensitiveLocal(name) || sensitiveRunner(name) || sensitiveWheel(name)
	})
}

// Functions lists what a call runs. own has several for a compound command. wrapped has, for a
// function that calls another, all in its arguments that could be a function's name.
func Functions(function string, args []any) (own, wrapped []string) {
	for one := range strings.SplitSeq(function, ",") {
		own = append(own, bareFunction(strings.TrimSpace(one)))
	}
	if slices.ContainsFunc(own, callsAnother) {
		wrapped = appendNames(nil, args)
	}
	return own, wrapped
}

func callsAnother(function string) bool {
	switch function {
	case "salt.cmd", "salt.execute", "ssh.cmd", "saltutil.runner", "saltutil.wheel", "saltutil.cmd",
		"saltutil.cmd_iter", "publish.publish", "publish.full_data", "publish.runner", "mine.get",
		"state.single", "sudo.salt_call", "chroot.call", "docker.call":
		return true
	}
	return false
}

func appendNames(names []string, v any) []string {
	switch v := v.(type) {
	case string:
		if _, text, isKeyword := splitKeyword(v); isKeyword {
			v = text
		}
		if scan.IsName(v) && strings.Count(v, ".") == 1 {
			return append(names, v)
		}
	case []any:
		for _, item := range v {
			names = appendNames(names, item)
		}
	case value.Map:
		for _, entry := range v {
			names = appendNames(appendNames(names, entry.Key), entry.Value)
		}
	}
	return names
}

func sensitiveAnywhere(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	switch module {
	case "pillar", "sdb", "vault", "auth", "nacl":
		return true
	}
	return function == "config.get"
}

func sensitiveLocal(function string) bool {
	switch function {
	case "config.items", "config.option", "config.merge", "config.dot_vals", "config.values", "test.get_opts",
		"environ.items", "environ.item", "environ.get", "shadow.info", "shadow.gen_password",
		"x509.create_private_key", "x509.encode_private_key", "x509.get_pem_entry", "x509.get_pem_entries",
		"ssh.host_keys", "ssh_pki.create_private_key", "gpg.decrypt", "gpg.export_key", "random.get_str",
		"grains.get_or_set_hash", "kubernetes.show_secret", "slsutil.renderer", "defaults.get",
		"boto_secretsmanager.get_secret", "boto_ssm.get_parameter", "boto_iam.create_access_key",
		"state.show_highstate", "state.show_lowstate", "state.show_sls", "state.show_low_sls", "ret.get_fun":
		return true
	}
	return sensitiveAnywhere(function)
}

func sensitiveRunner(function string) bool {
	switch function {
	case "cache.pillar", "cache.fetch", "state.orchestrate_show_sls", "state.orch_show_sls":
		return true
	}
	return sensitiveAnywhere(function)
}

func sensitiveWheel(function string) bool {
	return strings.HasPrefix(function, "key.gen") || strings.HasPrefix(function, "config.") || function == "pillar_roots.read"
}
