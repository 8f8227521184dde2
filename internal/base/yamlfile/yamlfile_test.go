package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ name, yaml, want string }{
		{"an empty file is an empty map", "", `{}`},
		{"so are comments", "# one\n\n#two: 2\n", `{}`},
		{"so is a bare marker", "---\n# nothing\n", `{}`},
		{"a directive and markers are passed over", "%YAML 1.1\n---\na: 1\n...\n", `{"a":1}`},
		{"booleans are those of YAML 1.1", "a: [True, yes, on, OFF, No, y, 'yes']", `{"a":[true,true,true,false,false,"y","yes"]}`},
		{"a leading zero is not octal", "a: [010, 089, 0x1f, 1_000, -5, '4506']", `{"a":[10,"089",31,1000,-5,"4506"]}`},
		{"floats need a dot", "a: [1.5, 1e3, 1.0.1, .5]", `{"a":[1.5,"1e3","1.0.1",0.5]}`},
		{"wide integers keep their digits", "a: 123456789012345678901234567890", `{"a":123456789012345678901234567890}`},
		{"dates stay text", "a: 2024-01-02", `{"a":"2024-01-02"}`},
		{"a missing value is null", "a:\nb: ~\nc: ''", `{"a":null,"b":null,"c":""}`},
		{"keys keep their text and order", "on: 1\n007: 2\n'a b': 3\nnull: 4", `{"on":1,"007":2,"a b":3,"null":4}`},
		{
			"an ACL reads as written",
			"pam:\n  ^filename: /x\n  ops%:\n    - .*\n    - '@runner'\n" +
				"    - web*:\n      - test.*\n  '*':\n  - G@os:Debian: [a.b]\n",
			`{"pam":{"^filename":"/x","ops%":[".*","@runner",{"web*":["test.*"]}],"*":[{"G@os:Debian":["a.b"]}]}}`,
		},
		{"block text stays text", "a: |\n  yes\nb: >-\n  one\n  two\nc: one\n  two", `{"a":"yes\n","b":"one two","c":"one two"}`},
		{"a tag sets the type", "a: !!str 5\nb: !!int '5'", `{"a":"5","b":5}`},
		{"an alias repeats its anchor", "a: &x [1]\nb: *x", `{"a":[1],"b":[1]}`},
		{
			"own keys win over merges, and earlier merges over later", "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]",
			`{"a":{"x":1,"y":1},"b":{"y":2,"z":2},"c":{"y":1,"z":2,"x":3}}`,
		},
		{
			"a colon that no space follows is text", `a: {urls: [tls://nats:4222, G@os:Debian ,on:off], b: [c: d, "e":f]}`,
			`{"a":{"urls":["tls://nats:4222","G@os:Debian","on:off"],"b":[{"c":"d"},{"e":"f"}]}}`,
		},
		{"blanks at the end of a line do not count", "a: \t\n  b: 'x'\t\n\t\n  c: 1 \n \t\nd: 2\n\t", `{"a":{"b":"x","c":1},"d":2}`},
		{"JSON is YAML", `{"a": {"b": ["\u003c", 1]}}`, `{"a":{"b":["<",1]}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := Parse([]byte(c.yaml))
			if text := string(value.JSON(got)); err != nil || text != c.want {
				t.Errorf("got %s, %v; want %s", text, err, c.want)
			}
		})
	}
}

func TestAListInAFileFromWindows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reactor.conf")
	if err := os.WriteFile(path, []byte("\ufeff---\r\n- a/*: [b.sls]\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadValue(path); err != nil || string(value.JSON(got)) != `[{"a/*":["b.sls"]}]` {
		t.Errorf("got %s, %v", value.JSON(got), err)
	}
}

func TestLocate(t *testing.T) {
	file, err := parseSettings([]byte("# settings\nlog.level: info\nevents:\n  grants:\n  - user: a\n  - read: b\n    user: c\n"))
	if err != nil {
		t.Fatal(err)
	}
	file.Path = "f"
	for setting, want := range map[string]string{
		"log.level": "f: line 2", "log": "f: line 2", "events.grants[1]": "f: line 6", "events.grants[1].user": "f: line 7",
		"events.grants[0].fire": "f: line 5", "events.buffer": "f: line 3", "listen": "f",
	} {
		if got := file.Locate(setting); got != want {
			t.Errorf("Locate(%q) = %q, want %q", setting, got, want)
		}
	}
}

func TestNestingIsCountedExactly(t *testing.T) {
	for text, depth := range map[string]int{
		"[[[1]]]": 3, "a:\n- b: [1]": 4, "- - - 1": 3, "[&a [[1]], [[*a]]]": 5, "[[[[1]]], &a [], &b [*a], [[*b]]]": 5,
	} {
		if _, err := ParseValue([]byte(text), depth); err != nil {
			t.Errorf("%q with a limit of %d: %v", text, depth, err)
		}
		if _, err := ParseValue([]byte(text), depth-1); err == nil || !strings.Contains(err.Error(), tooDeep(depth-1)) {
			t.Errorf("%q with a limit of %d: got %v, want it refused as too deep", text, depth-1, err)
		}
	}
}

func TestErrorsNameFileAndLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct{ name, yaml, want string }{
		{"an open quote", "secret: hunter2\nb: 'x\n", "line 2"},
		{"a tab", "secret: hunter2\nb:\n\tc: 1\n", "line 3: a tab"},
		{"a no-break space", "a: 1\nb:\u00a0hunter2\nc: 1\n", "line 2: a no-break space"},
		{"a no-break space on the first line", "b:\u00a0hunter2\nc: 1\n", "line 1: a no-break space"},
		{"a right without quotes", "a:\n- @runner\n", "line 2: a value that starts with a sign"},
		{"a repeated key", "a: 1\nb: 2\na: 3\n", "line 3"},
		{"an unknown anchor", "a: 1\nb: *x\n", "line 2: no anchor"},
		{"an anchor within itself", "a: &x [*x]\n", "line 1: an alias cannot"},
		{"a glob without quotes", "a: 1\nb: *.example.com\n", "line 2: no anchor"},
		{"a password that looks like an alias", "a: 1\nb: *hunter2\n", "line 2: no anchor"},
		{"a password that looks like a tag", "a: 1\nb: !hunter2\n", "line 2: unknown tag"},
		{"a missing colon", "a: 1\nhunter2\n\nc: 1\n", "line 2"},
		{"a wrong indent", "a:\n    b: [1]\n    c: [2]\n  d: 3\n", "line 4"},
		{"a control character", "a: 1\nb: \x1b[0m\n", "line 2"},
		{"a merge of a list of text", "a:\n  <<: [x]\n", "line 2"},
		{"a list at the top", "- a\n", "line 1: expected settings"},
		{"two documents", "a: 1\n---\nb: 2\n", "line 3"},
		{"Latin-1", "a: 1\nb: caf\xe9\n", "line 2: this is not UTF-8"},
		{"aliases that explode", bomb, "line 6: the aliases expand"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "master")
			if err := os.WriteFile(path, []byte(c.yaml), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := Read(path)
			if err == nil || !strings.HasPrefix(err.Error(), path+": "+c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %q and no other line's text", err, c.want)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x {b: [1, yes]}\nc:\n  <<: *x\n", "\xff\xfea\x00:\x00", "? a\n: !!str |\n  b\n", "a: &x\nb: !!map\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if got, err := Parse(raw); (got == nil) == (err == nil) {
			t.Errorf("Parse() = %v, %v", got, err)
		}
	})
}
