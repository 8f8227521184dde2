package diagnose

import "cmp"

// mostRoots bounds the root causes that one error lists. Its message counts them all.
const mostRoots = 20

// Root is one of the independent failures behind an error.
type Root struct {
	// Fingerprint is the same on every minion that has this fault.
	Fingerprint string `json:"fingerprint"`
	// Message is empty where the error's own says the same.
	Message string `json:"message,omitempty"`
	State   string `json:"state,omitempty"`
	SLS     string `json:"sls,omitempty"`
}

// RootsOn returns the root causes of a minion's error, of which there is at least one. The list is shared.
func (f *Finding) RootsOn(minion string) []Root {
	if len(f.Roots) > 0 && f.Roots[0].Fingerprint != "" {
		return f.Roots
	}
	roots := make([]Root, max(len(f.Roots), 1))
	copy(roots, f.Roots)
	for i, r := range roots {
		roots[i].Fingerprint = fingerprint(f.Code, r, cmp.Or(r.Message, f.Message), minion)
	}
	return roots
}

// WithFingerprints returns a copy that holds the fingerprints for a minion, so that no reader has to
// work them out again. It keeps nil.
func (f *Finding) WithFingerprints(minion string) *Finding {
	if f == nil {
		return nil
	}
	own := *f
	own.Roots = f.RootsOn(minion)
	return &own
}
