package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// keyStates names the folders by which the key wheel lists ids.
var keyStates = map[string]string{
	"minions": "accepted", "minions_pre": "pending", "minions_rejected": "rejected", "minions_denied": "denied",
}

// keysLeftOutside reads the result of a call that moves keys to a folder, which lists where each matching
// key is afterwards. Only an id that the call spells out must be there: a glob may have nothing to do.
func keysLeftOutside(folder string) resultReader {
	return func(job *Job, result any) string {
		byFolder := asMap(result)
		if byFolder == nil && !isEmptyMap(result) || IsTrimmed(result) {
			return ""
		}
		folders := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(keyStates)) {
			for _, id := range byFolder.Strings(name) {
				if folders[id] != folder { // an id can have a denied key beside its own
					folders[id] = name
				}
			}
		}
		for id := range strings.SplitSeq(job.keyMatch(), ",") {
			switch {
			case id == "" || strings.ContainsAny(id, "*?[") || folders[id] == folder:
			case folders[id] == "":
				return fmt.Sprintf("the master has no key for %q", id)
			default:
				return fmt.Sprintf("the key of %q is still %s", id, keyStates[folders[id]])
			}
		}
		return ""
	}
}

// keyMatch returns the argument "match", or nothing if it is not known for sure.
func (j *Job) keyMatch() string {
	match := j.Kwargs.Str("match")
	for _, arg := range j.Args {
		match = cmp.Or(match, asMap(arg).Str("match"))
	}
	if len(j.Args) == 0 || match != "" {
		return match
	}
	if first, _ := j.Args[0].(string); !strings.Contains(first, "=") {
		return first
	}
	return ""
}
