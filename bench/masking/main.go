// Command masking measures the masks on real config files: it plants a secret in each password
// setting under a folder, and counts the secrets that are masked and the other lines that change.
// docs/security.md has the method and the figures.
//
//	go run ./bench/masking [-list] DIR
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"saltgate/internal/rules/redact"
)

var configFile = regexp.MustCompile(`(?i)/etc/|\.(conf|cfg|cnf|ini|properties|toml)(\.\w+)?$|/config[^/]*\.(php|ya?ml|json|xml)(\.\w+)?$`)

// tally counts a setting once, however many files have the same line.
type tally struct {
	onlyList                               bool
	seen                                   map[string]bool
	files, planted, masked, other, changed int
}

func main() {
	t := tally{seen: map[string]bool{}}
	flag.BoolVar(&t.onlyList, "list", false, "print the settings that would get a secret, and mask nothing")
	flag.Parse()
	err := filepath.WalkDir(flag.Arg(0), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !configFile.MatchString(path) {
			return err
		}
		text, err := os.ReadFile(path)
		if isConfig := !bytes.HasPrefix(text, []byte("#!")) && !bytes.Contains(text, []byte{0}); isConfig && !t.seen[string(text)] {
			t.seen[string(text)] = true
			t.measure(path, strings.Split(string(text), "\n"))
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d files: %d of %d secrets masked (%.1f%%), %d of %d other lines changed (%.3f%%)\n", t.files,
		t.masked, t.planted, 100*float64(t.masked)/float64(t.planted), t.changed, t.other, 100*float64(t.changed)/float64(t.other))
}

func (t *tally) measure(path string, lines []string) {
	t.files++
	secrets, isNew := map[int]string{}, map[int]bool{}
	for i, line := range lines {
		start, end, found := passwordIn(line)
		if !found {
			continue
		}
		setting := strings.Join(strings.Fields(line), " ")
		isNew[i], t.seen[setting] = !t.seen[setting], true
		secrets[i] = newSecret(setting)
		lines[i] = line[:start] + secrets[i] + line[end:]
		if t.onlyList && isNew[i] {
			fmt.Println(setting)
		}
	}
	if t.onlyList {
		return
	}
	masked, kept := (*redact.Masker)(nil).Text(strings.Join(lines, "\n")), map[string]int{}
	for line := range strings.SplitSeq(masked, "\n") {
		kept[line]++
	}
	for i, line := range lines {
		const piece = 6 // a secret of which either end shows is missed
		secret := secrets[i]
		kept[line]--
		switch {
		case isNew[i] && (strings.Contains(masked, secret[:piece]) || strings.Contains(masked, secret[len(secret)-piece:])):
			t.planted++
			fmt.Printf("missed   %s: %s\n", path, line)
		case isNew[i]:
			t.planted++
			t.masked++
		case secret != "" || strings.TrimSpace(line) == "":
		case kept[line] < 0:
			t.other++
			t.changed++
			fmt.Printf("changed  %s: %s\n", path, line)
		default:
			t.other++
		}
	}
}
