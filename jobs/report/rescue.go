package report

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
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

// LargeResult collects a result that Salt would have trimmed.
type LargeResult struct {
	packed []byte
	next   int64
	sum    string
}

// Add takes the next part. After a lost one it takes none, and the checksum fails.
func (r *LargeResult) Add(data value.Map) {
	number, _ := data.Int("part")
	piece, err := base64.StdEncoding.DecodeString(data.Str("data"))
	if err != nil || number != r.next || len(r.packed)+len(piece) > maxRescuedBytes {
		return
	}
	r.packed = append(r.packed, piece...)
	r.next++
	r.sum = data.Str("sha256")
}

// Exists reports whether any part has come.
func (r *LargeResult) Exists() bool { return r.packed != nil }

// Take returns the whole result, unmasked, and lets go of the parts.
func (r *LargeResult) Take() (any, error) {
	packed, want := r.packed, r.sum
	*r = LargeResult{}
	if sum := sha256.Sum256(packed); hex.EncodeToString(sum[:]) != want {
		return nil, errors.New("a part was lost on the way")
	}
	return value.DecodeMsgpack(packed)
}

// BadValues reads which values of a result Salt could not encode.
func (r Reader) BadValues(data value.Map) []diagnose.BadValue {
	masked, _ := r.Masker.Value(data).(value.Map)
	var values []diagnose.BadValue
	for _, item := range masked.List("values") {
		if m, ok := item.(value.Map); ok && len(values) < maxBadValues {
			values = append(values, diagnose.BadValue{
				Path: m.List("path"), Type: m.Str("type"), Problem: m.Str("problem"),
				State: m.Map("state").Str("id"), SLS: m.Map("state").Str("sls"),
			})
		}
	}
	return values
}

// placeholder matches what the companion leaves in place of a value that Salt cannot encode.
var placeholder = regexp.MustCompile(`(?s)^<saltgate:unencodable ([^ :>]+)(: .*)?>( #\d+)?$`)

// FindPlaceholders finds the bad values in a result itself, for when their report was missed.
func FindPlaceholders(result any) (found []diagnose.BadValue) {
	var walk func(v any, path []any, state diagnose.State)
	walk = func(v any, path []any, state diagnose.State) {
		switch v := v.(type) {
		case string:
			if m := placeholder.FindStringSubmatch(v); m != nil && len(found) < maxBadValues {
				found = append(found, diagnose.BadValue{Path: slices.Clone(path), Type: m[1], State: state.ID, SLS: state.SLS})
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
	return found
}
