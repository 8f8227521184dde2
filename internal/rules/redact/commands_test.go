package redact_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

type request struct {
	function string
	args     []any
	kwargs   value.Map
}

// ways are those in which a request can hand a text to a shell.
var ways = map[string]func(command string) request{
	"first argument": func(c string) request { return request{"cmd.run", []any{c}, nil} },
	"later argument": func(c string) request { return request{"cmd.exec_code", []any{"sh", c}, nil} },
	"keyword":        func(c string) request { return request{"cmd.run", nil, value.MapOf("cmd", c)} },
	"stdin":          func(c string) request { return request{"cmd.run", []any{"sh"}, value.MapOf("stdin", c)} },
	"variable": func(c string) request {
		return request{"cmd.run", []any{`eval "$A"`}, value.MapOf("env", value.MapOf("A", c))}
	},
	"argv": func(c string) request { return request{"cmd.run", []any{[]any{"sh", "-c", c}}, nil} },
	"cron": func(c string) request { return request{"cron.set_special", []any{"root", "@daily", c}, nil} },
	"condition": func(c string) request {
		return request{"state.single", []any{"test.nop", "a"}, value.MapOf("onlyif", c)}
	},
	"wrapped": func(c string) request {
		return request{"saltutil.cmd", nil, value.MapOf("fun", "cmd.run", "arg", []any{c})}
	},
	"state with a secret id": func(c string) request {
		return request{"state.high", []any{value.MapOf("rotate_password", value.MapOf("cmd.run", []any{value.MapOf("name", c)}))}, nil}
	},
}

// Each command has a secret, and then a second program. The request also claims that some piece of
// the command is a secret, in a keyword, a variable or its pillar.
func TestNoMaskInARequestHidesWhatRuns(t *testing.T) {
	const secret = "Zq7kn0wn"
	random := rand.New(rand.NewPCG(4, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for name, way := range ways {
		for range 1_000 {
			program := pick("reboot", "mkfs.ext4", "/sbin/poweroff", "./wipe-all")
			second := strings.Replace(pick(
				";%", "; %", "&&%", " || %", "|%", "&%", "\n%", "$(%)", "`%`", " <(%)", "; sudo %", "; timeout 5 %", "; ssh db1 %",
				"; sh -c '%'", `; sh -c "true;%"`, "; echo 'true;% now' | sh",
			), "%", program, 1)
			command := pick("password=", "TOKEN=", "pillar=", "--token=", "tool --password ", "mysql -p", "echo Authorization: ") + secret + second
			start := random.IntN(len(command))
			claimed := command[start : start+1+random.IntN(len(command)-start)]

			r := way(command)
			key := pick("password", "pillar", "env")
			claim := any(r.kwargs.Map(key).With("DB_PASSWORD", claimed))
			r.kwargs = r.kwargs.With(key, claim)
			args, kwargs := redact.Options{OnlyPositional: true}.New(r.function, r.args, r.kwargs).Arguments(r.args, r.kwargs)
			shown := encode([]any{args, kwargs.With(key, kwargs.Map(key).Without("DB_PASSWORD"))})
			if strings.Contains(shown, secret) || !strings.Contains(shown, program) || signs(shown) != signs(encode(command)) {
				t.Fatalf("%s: %q, with %q in %s, reads %s", name, command, claimed, key, shown)
			}
		}
	}
}

// signs keeps the operators and substitutions of a JSON text.
func signs(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(";&|<>()`\n", r) {
			return r
		}
		return -1
	}, strings.ReplaceAll(text, `\n`, "\n"))
}

func TestASecretVariableShowsWhatPlainlyIsACommand(t *testing.T) {
	check(t, `{"env": {"TOKEN": "«x»; reboot", "A_TOKEN": "$(reboot)", "DB_PASSWORD": "«p&ss;w0rd»"}}`, func(input any) any {
		_, masked := redact.New("cmd.run", nil, input.(value.Map)).Arguments(nil, input.(value.Map))
		return masked
	})
}
