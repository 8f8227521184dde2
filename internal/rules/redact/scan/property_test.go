package scan

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/growth"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// pieces are the starts of what the rules read, which a careless one would read again and again.
var pieces = []string{
	`"authorization:x`, "authorization: a ", "token={ ", `token=\"a `, `token={"`, "token=[", "token='", "a://b:c", "a://b:1/",
	"token:", "--token ",
	"token: |\n", " token: |\n ", "a token: { ", "Bearer ", "curl -u[", "curl -u a", "token=x;", "token=$(", "token=/a/b", "token=no,",
	"<password ", "<password>", "<password><![CDATA[", ` key="token"`, "-----BEGIN PRIVATE KEY-----", "$6$", "{SHA}", "echo ", "echo -",
	"echo '",
	"echo a|", "identified with ", "set password for ", "user a on ", "machine ", "chpasswd <<a\n", "a:", "+", " ", "- token ", "password ",
	"password '", "htpasswd -b ", "requirepass ", "pillar=", "hooks.slack.com/services/", `\`, "(", "token,", "password/",
	"stats auth ", `{token, <<"`, "vault login -a ", "net ads -U ",
	"name:token ", "name: token\nvalue: ", `"name":"token","value":`, "a:b@tcp(", "@tcp(", "auth=", "auth='", "--auth ",
	":PSK ", "createUser a SHA ",
	"sqlplus a/", "sqlplus -a ", "SCRAM-SHA-256$1", "[a.b]:25 a:", "value\n", "token=/a/b,", "token = /bin/a ",
}

func allCases() (texts []string) {
	for _, format := range slices.Sorted(maps.Keys(files)) {
		texts = append(texts, files[format]...)
	}
	texts = slices.Concat(texts, commands, disguisedCommands, ordinary, pieces)
	for i, text := range texts {
		texts[i] = unmark(text)
	}
	return texts
}

// splice joins parts of the cases at random.
func splice(random *rand.Rand, cases []string, parts int) (text string) {
	for range parts {
		part := pick(random, cases...)
		part = part[:len(part)-random.IntN(2)*random.IntN(len(part))]
		text += part[random.IntN(2)*random.IntN(len(part)):]
	}
	return text
}

func steps(text string, reading Reading) int {
	s := scanner{text: text, reading: reading}
	s.run()
	return s.steps
}

func TestNoRuleReadsATextAgainAndAgain(t *testing.T) {
	for _, piece := range pieces {
		for _, reading := range []Reading{AsText, AsCommand} {
			text := strings.Repeat(piece, 60_000/len(piece))
			if got := steps(text, reading); got > stepsPerByte*len(text) {
				t.Errorf("%q, reading %d: %d steps for each byte", piece, reading, got/len(text))
			}
		}
	}
}

func TestStepsFollowTheLengthOfAnyText(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(1, 1)), allCases()
	for range 150 {
		piece, reading := splice(random, cases, 1+random.IntN(3)), Reading(random.IntN(2))
		growth.Linear(t, piece, 2_000, func(size int) int { return steps(strings.Repeat(piece, 1+size/len(piece)), reading) })
	}
}

func checkSpans(t *testing.T, text string) {
	for _, reading := range []Reading{AsText, AsCommand} {
		done := 0
		for _, span := range Find(text, reading) {
			if span.Start < done || span.End <= span.Start || span.End > len(text) {
				t.Fatalf("%q, reading %d: the span %v follows %d", text, reading, span, done)
			}
			done = span.End
		}
	}
}

func TestSpansAreInOrderInAnySpliceOfTexts(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(2, 2)), allCases()
	for range 20_000 {
		checkSpans(t, splice(random, cases, 3))
	}
}

func FuzzFind(f *testing.F) {
	for _, text := range allCases() {
		f.Add(text)
	}
	f.Fuzz(checkSpans)
}

// Each command is built from parts whose meaning to a shell is known: secrets, which must go, and
// operators, substitutions and second commands, which must stay.
func TestAMaskCoversLiteralsAndNothingThatRuns(t *testing.T) {
	const secret = "Zq7kn0wn"
	carriers := []string{
		"PASSWORD=%", "export API_TOKEN=%", "tool --password %", "tool --token=%", "mysql -p%", "sshpass -p %", "docker login -p %",
		"echo Authorization: %", "echo password: %", "password: %", "secret = %", "requirepass %", "echo pillar=%", "rabbitmqctl add_user a %",
		"snmpwalk -A %", "tool --activationkey=%", "sqlplus scott/%", "echo createUser a SHA %", "echo name=token value=%",
	}
	literals := []string{secret, "'" + secret + "'", `"` + secret + `"`, "'a;" + secret + "&b'", `"a|` + secret + `"`, `a\;` + secret}
	substitutions := []string{"$(other)", `"$(other)"`, "`other`", "\"`other`\"", "a$(other)", `"a$(other)"`, "<(other)", "${other}"}
	operators := []string{";", "; ", " ; ", "&&", " && ", "||", " || ", "|", " | ", "&", " & ", "\n", ">", " > ", " 2>&1; "}
	random := rand.New(rand.NewPCG(3, 3))
	for range 5_000 {
		var command string
		var mustShow []Span
		add := func(part string, shows bool) {
			if shows {
				mustShow = append(mustShow, Span{len(command), len(command) + len(part)})
			}
			command += part
		}
		hasBackquote := false // after which quotes are not trusted
		for range 1 + random.IntN(3) {
			add(strings.TrimSuffix(pick(random, carriers...), "%"), false)
			switch {
			case random.IntN(3) == 0:
				substitution := pick(random, substitutions...)
				start := strings.IndexAny(substitution, "$`<")
				add(substitution[:start], false)
				add(substitution[start:], true)
				hasBackquote = hasBackquote || strings.Contains(substitution, "`")
			case hasBackquote:
				add(secret, false)
			default:
				add(pick(random, literals...), false)
			}
			add(pick(random, operators...)+"other -rf /srv"+pick(random, "\n", " &&\n"), true)
		}
		hidden := Find(command, AsCommand)
		for _, span := range hidden {
			if slices.ContainsFunc(mustShow, func(part Span) bool { return span.Start < part.End && part.Start < span.End }) {
				t.Fatalf("a mask hides what runs: %q", show(command, AsCommand))
			}
		}
		masked := 0
		for _, span := range hidden {
			masked += strings.Count(command[span.Start:span.End], secret)
		}
		if masked != strings.Count(command, secret) {
			t.Fatalf("a secret is left: %q", show(command, AsCommand))
		}
	}
}
