package mask

import (
	"regexp"
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
	"saltgate/jobs"
)

// printedMark finds the secret of a mark that was made text, as by repr or one of Salt's outputters.
var printedMark = regexp.MustCompile(
	`(` + jobs.MarkKey + `\W+job\W+[\w-]+\W+(?:publish\W+\d+\W+)?` + jobs.MarkSecretKey + `\W+)[0-9a-f]{24}\b`)

// hideMarkSecrets masks the secret in each of Saltgate's marks, and nothing else. It is for what is
// otherwise given unmasked: with that secret, a reader could forge the returns of a running job.
// Any function can show a mark, since a minion passes it on as __pub_metadata. It copies only what it changes.
func hideMarkSecrets(v any) (hidden any, changed bool) {
	switch v := v.(type) {
	case string:
		if strings.Contains(v, jobs.MarkKey) && printedMark.MatchString(v) {
			return printedMark.ReplaceAllString(v, "${1}"+redact.Mask), true
		}
	case []any:
		return replaceItems(v, hideMarkSecrets)
	case value.Map:
		return replaceItems(v, hideMarkSecretsOfEntry)
	}
	return v, false
}

func hideMarkSecretsOfEntry(e value.Entry) (hidden value.Entry, changed bool) {
	if mark, _ := e.Value.(value.Map); e.Key == jobs.MarkKey && mark.Has("job") && mark.Has(jobs.MarkSecretKey) {
		e.Value = mark.With(jobs.MarkSecretKey, redact.Mask)
		return e, true
	}
	e.Value, changed = hideMarkSecrets(e.Value)
	return e, changed
}

// replaceItems returns a copy if replace changes an item, and otherwise the list itself.
func replaceItems[List ~[]Item, Item any](list List, replace func(Item) (Item, bool)) (replaced List, changed bool) {
	replaced = list
	for i, item := range list {
		other, differs := replace(item)
		if !differs {
			continue
		}
		if !changed {
			replaced, changed = slices.Clone(list), true
		}
		replaced[i] = other
	}
	return replaced, changed
}
