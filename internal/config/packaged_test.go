package config

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the packaged config again from the manual")

const (
	packagedFile = "../../deploy/package/saltgate.yaml"
	packagedHead = `# Saltgate's settings. Each is shown with its default, if it has one. To change one, remove
# its "#" and run: systemctl restart saltgate
# "log.level: debug" means the same as "level: debug" nested under "log:".
# The manual is in /usr/share/doc/saltgate/docs.
`
	packagedData = "/var/lib/saltgate"
)

var (
	keyRow       = regexp.MustCompile("(?m)^\\| `(.+?)` \\| (.+?) \\| (.+) \\|$")
	markdownLink = regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`)
)

// packagedText writes the commented config from the manual's tables of keys.
func packagedText(t *testing.T) string {
	pages, _ := filepath.Glob("../../docs/*.md")
	var rows [][]string
	for _, page := range pages {
		_, keys, _ := strings.Cut(manual(t, page), "\n## Keys\n")
		keys, _, _ = strings.Cut(keys, "\n## ")
		rows = append(rows, keyRow.FindAllStringSubmatch(keys, -1)...)
	}
	text := []string{packagedHead}
	for _, setting := range Default().settings() {
		var comment, line string
		for _, row := range rows {
			key, standard, meaning := row[1], row[2], row[3]
			if inner, ok := strings.CutPrefix(key, setting.path+"[]."); ok {
				comment += asComment("#   ", "#     ", inner+": "+meaning)
			} else if key == setting.path {
				comment, line = asComment("# ", "# ", meaning), "#"+key+":"
				if strings.HasPrefix(standard, "`") {
					line += " " + strings.Trim(standard, "`")
				}
			}
		}
		if setting.path == "data" { // the default goes by the user, and the unit may write only here
			comment, line = "# The folder of the database. The unit lets Saltgate write in no other.\n", "data: "+packagedData
		}
		text = append(text, comment+line+"\n")
	}
	return strings.Join(text, "\n")
}

// asComment wraps a cell of a table.
func asComment(first, rest, cell string) (comment string) {
	plain := strings.NewReplacer("`", "", `\|`, "|").Replace(markdownLink.ReplaceAllString(cell, "$1"))
	line := first
	for word := range strings.FieldsSeq(strings.TrimSuffix(plain, ".") + ".") {
		if len(line)+len(word) > 92 {
			comment, line = comment+strings.TrimSpace(line)+"\n", rest
		}
		line += word + " "
	}
	return comment + strings.TrimSpace(line) + "\n"
}

func TestPackagedConfigHasEveryKeyWithItsDefault(t *testing.T) {
	if *update {
		if err := os.WriteFile(packagedFile, []byte(packagedText(t)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	shipped := manual(t, packagedFile)
	if d := cmp.Diff(packagedText(t), shipped); d != "" {
		t.Fatalf("the packaged config differs from the manual; run go test ./internal/config -run Packaged -update\n%s", d)
	}
	uncommented := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(shipped, "$1")
	for _, setting := range Default().settings() {
		if !strings.Contains(uncommented, "\n"+setting.path+":") {
			t.Errorf("%s is missing", setting.path)
		}
	}
	want := Default()
	want.Data = packagedData
	for name, text := range map[string]string{"as shipped": shipped, "with every key uncommented": uncommented} {
		got, err := load(t, text)
		if d := diff(want, got); err != nil || d != "" {
			t.Errorf("%s: %v\n%s", name, err, d)
		}
	}
}
