package jobs

import (
	"cmp"
	"slices"

	"saltgate/internal/rules/diagnose"
)

// MostRootCauses is how many root causes a job lists.
const MostRootCauses = 20

// RootCause groups the minions that have one fault. Its message is that of the first of them.
type RootCause struct {
	Fingerprint string `json:"fingerprint"`
	Cause
	State string `json:"state,omitempty"`
	SLS   string `json:"sls,omitempty"`
}

// Explanations is what people are told of why a job failed: its root causes, and then the causes
// that none of them stands for. A job that an older version stored has only those.
func (j *Job) Explanations() []Cause {
	var list []Cause
	for _, root := range j.RootCauses {
		list = append(list, root.Cause)
	}
	for _, cause := range j.Causes {
		if !slices.ContainsFunc(j.RootCauses, func(root RootCause) bool { return root.Code == cause.Code }) {
			list = append(list, cause)
		}
	}
	return list
}

// rootTally groups minions by fingerprint. A group only ever moves up, so the largest are known without a look at the rest.
type rootTally struct {
	groups  map[string]*rootGroup
	largest []*rootGroup // in order
}

type rootGroup struct {
	RootCause
	place int    // the earliest that it has among a minion's failures
	first string // the minion whose id sorts first
}

func (t *rootTally) add(minion string, found *diagnose.Finding) {
	if t.groups == nil {
		t.groups = map[string]*rootGroup{}
	}
	roots := found.RootsOn(minion)
	for place, root := range roots {
		if slices.ContainsFunc(roots[:place], func(r diagnose.Root) bool { return r.Fingerprint == root.Fingerprint }) {
			continue // states that share an id may fail alike
		}
		g := t.groups[root.Fingerprint]
		if g == nil {
			g = &rootGroup{place: place, first: minion}
			g.Fingerprint, g.State, g.SLS = root.Fingerprint, root.State, root.SLS
			g.Code, g.Certainty = found.Code, found.Certainty
			t.groups[root.Fingerprint] = g
		}
		g.add(minion, cmp.Or(root.Message, found.Message), found)
		g.place, g.first = min(g.place, place), min(g.first, minion)
		t.promote(g)
	}
}

func (t *rootTally) promote(g *rootGroup) {
	others := slices.DeleteFunc(t.largest, func(other *rootGroup) bool { return other == g })
	place, _ := slices.BinarySearchFunc(others, g, compareRoots)
	t.largest = slices.Insert(others, place, g)
	t.largest = t.largest[:min(len(t.largest), MostRootCauses)]
}

func compareRoots(a, b *rootGroup) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Code, b.Code), cmp.Compare(a.place, b.place),
		cmp.Compare(a.first, b.first), cmp.Compare(a.Fingerprint, b.Fingerprint))
}

// list returns the largest groups, and the number of the rest.
func (t *rootTally) list() (largest []RootCause, omitted int) {
	largest = make([]RootCause, len(t.largest))
	for i, g := range t.largest {
		largest[i] = g.RootCause
		largest[i].Minions = append([]string{}, g.Minions...)
	}
	return largest, len(t.groups) - len(largest)
}
