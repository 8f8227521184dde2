package diagnose

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestTheManualHasASectionForEachCode(t *testing.T) {
	page, err := os.ReadFile("../../../docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	var sections []Code
	for _, m := range regexp.MustCompile("(?m)^### `(\\w+)`$").FindAllSubmatch(page, -1) {
		sections = append(sections, Code(m[1]))
	}
	slices.Sort(sections)
	if codes := slices.Sorted(slices.Values(slices.Concat(ErrorCodes(), WarningCodes()))); !slices.Equal(sections, codes) {
		t.Errorf("the manual has\n%v, and the codes are\n%v", sections, codes)
	}
}
