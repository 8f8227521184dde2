package jobs

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/diagnose"
)

const (
	// maxRescuedBytes is the companion's own limit for a result that it sends in parts.
	maxRescuedBytes = 32 << 20
	maxBadValues    = 50
)

// resultParts collects a result that Salt would have trimmed.
type resultParts struct {
	packed []byte
	next   int64
	sum    string
}

// add takes the next part. After a lost one it takes none, and the checksum fails.
func (p *resultParts) add(data value.Map) {
	number, _ := data.Int("part")
	piece, err := base64.StdEncoding.DecodeString(data.Str("data"))
	if err == nil && number == p.next && len(p.packed)+len(piece) <= maxRescuedBytes {
		p.packed, p.next, p.sum = append(p.packed, piece...), p.next+1, data.Str("sha256")
	}
}

// untrim returns the whole result in place of a trimmed one, if all its parts came.
func (t *tracker) untrim(u *unit, trimmed any) any {
	if u.reports == nil || u.reports.parts.packed == nil {
		return trimmed
	}
	parts := u.reports.parts
	u.reports.parts = resultParts{}
	sum := sha256.Sum256(parts.packed)
	whole, err := value.DecodeMsgpack(parts.packed)
	if err != nil || hex.EncodeToString(sum[:]) != parts.sum {
		t.Log.Warn("a large result lost a part on the way, and stays trimmed", "job", u.run.Job.ID, "minion", u.ID)
		return trimmed
	}
	return t.maskResult(u.run, u.run.masker, whole)
}

func readBadValues(r *run, data value.Map) []diagnose.BadValue {
	masked, _ := r.masker.Value(data).(value.Map)
	var values []diagnose.BadValue
	for _, item := range masked.List("values") {
		if m, ok := item.(value.Map); ok && len(values) < maxBadValues {
			values = append(values, diagnose.BadValue{
				Path: m.List("path"), Type: m.Str("type"), Problem: m.Str("problem"), State: m.Map("state").Str("id"), SLS: m.Map("state").Str("sls"),
			})
		}
	}
	return values
}

// placeholder matches what the companion leaves in place of a value that Salt cannot encode.
var placeholder = regexp.MustCompile(`(?s)^<saltgate:unencodable ([^ :>]+)(: .*)?>( #\d+)?$`)

// readPlaceholders finds the bad values of a result whose report may have been missed,
// or could not be joined to it. Otherwise the same text is only text.
func (t *tracker) readPlaceholders(u *unit, result any) {
	if u.facts.BadValues != nil || u.facts.Blind.IsZero() && u.run.Job.Origin != OriginMinion || !u.hasCompanion(t) && u.minionJID == "" {
		return
	}
	var walk func(v any, path []any, state diagnose.State)
	walk = func(v any, path []any, state diagnose.State) {
		switch v := v.(type) {
		case string:
			if m := placeholder.FindStringSubmatch(v); m != nil && len(u.facts.BadValues) < maxBadValues {
				u.facts.BadValues = append(u.facts.BadValues, diagnose.BadValue{Path: slices.Clone(path), Type: m[1], State: state.ID, SLS: state.SLS})
			}
		case []any:
			for i, item := range v {
				walk(item, append(path, i), state)
			}
		case value.Map:
			for _, e := range v {
				if states := diagnose.ReadStates(value.Map{e}); len(path) == 0 && states != nil {
					state = states[0]
				}
				walk(e.Key, append(path, e.Key), state)
				walk(e.Value, append(path, e.Key), state)
			}
		}
	}
	walk(result, nil, diagnose.State{})
}
