// Package manual checks the project's Markdown pages.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

var (
	repository = os.DirFS("../..")

	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestEveryLinkHasItsFileAndHeading(t *testing.T) {
	for _, page := range pages(t, "*.md", "*/*.md") {
		for _, broken := range brokenLinks(t, repository, page) {
			t.Errorf("%s: the link to %s is broken", page, broken)
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	linked := links(t, repository, "README.md")
	for _, page := range pages(t, "docs/*.md") {
		if !slices.Contains(linked, page) {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# Top\n## 1. The `key`'s [user](docs/a.md)\n## Top\n```sh\n# comment\n```\n")},
		"docs/a.md": {Data: []byte("# Own\n" +
			"[good](#own) [good](../README.md#1-the-keys-user) [good](../README.md#top-1) [good](https://example.com/a#b)\n" +
			"`[code](none.md)` [bad](b.md) [`bad`](#top) [bad](../README.md#comment)\n")},
	}
	want := []string{"b.md", "#top", "../README.md#comment"}
	if d := cmp.Diff(want, brokenLinks(t, files, "docs/a.md")); d != "" {
		t.Errorf("broken links (-want +got):\n%s", d)
	}
}

func pages(t *testing.T, patterns ...string) (all []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(repository, pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("%s matches no page: %v", pattern, err)
		}
		all = append(all, found...)
	}
	return all
}

func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	t.Helper()
	for _, target := range links(t, files, page) {
		name, anchor, hasAnchor := strings.Cut(target, "#")
		file := page
		if name != "" {
			file = path.Join(path.Dir(page), name)
		}
		_, err := fs.Stat(files, file)
		if err != nil || hasAnchor && !slices.Contains(anchors(t, files, file), anchor) {
			broken = append(broken, target)
		}
	}
	return broken
}

// links returns the targets of a page's relative links.
func links(t *testing.T, files fs.FS, page string) (targets []string) {
	t.Helper()
	text := codeSpan.ReplaceAllString(prose(t, files, page), "")
	for _, match := range link.FindAllStringSubmatch(text, -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, files fs.FS, page string) (names []string) {
	t.Helper()
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(prose(t, files, page), -1) {
		title := link.ReplaceAllString(match[1], "")
		title = punctuation.ReplaceAllString(title, "")
		name := strings.ReplaceAll(strings.ToLower(title), " ", "-")
		if seen[name] == 0 {
			names = append(names, name)
		} else {
			names = append(names, fmt.Sprintf("%s-%d", name, seen[name]))
		}
		seen[name]++
	}
	return names
}

// prose returns a page without its code blocks.
func prose(t *testing.T, files fs.FS, page string) string {
	t.Helper()
	text, err := fs.ReadFile(files, page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}
