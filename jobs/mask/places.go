package mask

import "saltgate/internal/base/value"

// These are the companion's own limits.
const (
	mostPlaces    = 1000
	deepestPath   = 32
	longestSecret = 16 << 10
)

// Places say where the secrets of a minion's pillar stand in its result. Each secret has one,
// from which it is read, to be masked wherever it shows.
type Places []place

type place struct {
	// path has the index of an item or an entry for each step, since a key may hold the secret.
	path []int
	// inKey means that the text is the key of the last entry.
	inKey bool
	// size is that of the whole text. If it differs, Salt has changed the result, as by trimming it.
	size, start, end int64
}

// ReadPlaces reads the companion's report, and leaves out what makes no sense.
func ReadPlaces(report value.Map) (places Places) {
	items := report.List("places")
	for _, item := range items[:min(len(items), mostPlaces)] {
		fields, _ := item.(value.Map)
		steps := fields.List("path")
		p := place{inKey: fields.Bool("key")}
		p.size, _ = fields.Int("size")
		p.start, _ = fields.Int("start")
		p.end, _ = fields.Int("end")
		if len(steps) > deepestPath || p.start < 0 || p.end <= p.start || p.end > p.size || p.end-p.start > longestSecret {
			continue
		}
		for _, step := range steps {
			index, _ := step.(int64)
			p.path = append(p.path, int(index))
		}
		places = append(places, p)
	}
	return places
}

// secretsIn reads the secrets from an unmasked result.
func (places Places) secretsIn(result any) (secrets []string) {
	for _, p := range places {
		switch text := p.textIn(result).(type) {
		case string:
			if int64(len(text)) == p.size {
				secrets = append(secrets, text[p.start:p.end])
			}
		case []byte:
			if int64(len(text)) == p.size {
				secrets = append(secrets, string(text[p.start:p.end]))
			}
		}
	}
	return secrets
}

// textIn returns nil if the path leads nowhere.
func (p place) textIn(v any) any {
	var key any
	for _, index := range p.path {
		items, _ := v.([]any)
		entries, _ := v.(value.Map)
		switch {
		case index >= 0 && index < len(items):
			key, v = nil, items[index]
		case index >= 0 && index < len(entries):
			key, v = entries[index].Key, entries[index].Value
		default:
			return nil
		}
	}
	if p.inKey {
		return key
	}
	return v
}
