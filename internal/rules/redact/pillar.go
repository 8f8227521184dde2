package redact

import (
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

func isPillar(name string) bool { return name == "pillar" || name == "pillar_override" }

// holdsPillar rules out results such as saltutil.sync_all's list of pillar modules.
func (p *pass) holdsPillar(v any) bool {
	_, isMap := v.(value.Map)
	return isMap || p.inArguments && v != nil
}

// hidePillar masks every value but the booleans and the plain ones, and learns those that are
// unlikely to show by chance.
func (p *pass) hidePillar(pillar any) (any, bool) {
	if text, ok := pillar.(string); ok {
		masked := p.hidePillarText(text)
		return masked, masked != text
	}
	p.learnNamed(pillar)
	return p.hidePillarValue(pillar, p.options.Plain)
}

func (p *pass) hidePillarValue(v any, plain Plain) (any, bool) {
	switch typed := v.(type) {
	case bool:
		return v, false
	case []any:
		return mapList(typed, func(_ int, item any) (any, bool) { return p.hidePillarValue(item, plain) })
	case value.Map:
		masked, changed := mapEntries(typed, func(entry value.Entry) (value.Entry, bool) { return p.hidePillarEntry(entry, plain) })
		if changed {
			makeUnique(masked, typed)
		}
		return masked, changed
	}
	if text, ok := leafText(v); ok && distinctive(text) {
		p.learn(text)
	}
	return Mask, true
}

func (p *pass) hidePillarEntry(entry value.Entry, plain Plain) (value.Entry, bool) {
	if scan.SecretName(entry.Key) {
		plain = Plain{} // for all beneath it too
	}
	masked, changed := value.Entry{Key: p.key(entry.Key), Value: entry.Value}, false
	if !plain.has(entry.Key) || !p.mayShow(entry.Value) {
		masked.Value, changed = p.hidePillarValue(entry.Value, plain)
	}
	return masked, changed || masked.Key != entry.Key
}

// learnNamed learns what in a pillar has a secret name, or sits in a URL or a command.
func (p *pass) learnNamed(pillar any) {
	defer p.readAs(scan.AsText)()
	wasInPillar := p.inPillar
	p.inPillar = true
	p.value(pillar)
	p.inPillar = wasInPillar
}

// hidePillarText takes a pillar that is still text, which the minion will parse as YAML. To write
// it anew might change what it says, so it shows whole or not at all.
func (p *pass) hidePillarText(text string) string {
	parsed, ok := parsePillar(text)
	if !ok {
		p.learnScalars(text)
		return Mask
	}
	if _, changed := p.hidePillar([]any{parsed}); changed {
		return Mask
	}
	return text
}

// parsePillar reads JSON, and the YAML that people type: {version: 2.0, service: payments}.
func parsePillar(text string) (parsed any, ok bool) {
	const maxDepth = 64
	if parsed, err := value.ParseJSON([]byte(text), maxDepth); err == nil {
		return parsed, true
	}
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
		return nil, false
	}
	var entries value.Map
	for pair := range strings.SplitSeq(text[1:len(text)-1], ",") {
		key, scalar, found := strings.Cut(pair, ": ")
		key, scalar = unquoted(key), unquoted(scalar)
		if !found || !scan.IsName(key) || strings.ContainsAny(scalar, "{}[]\"'\\#\n") {
			return nil, false
		}
		entry := value.Entry{Key: key, Value: scalar}
		if strings.EqualFold(scalar, "true") || strings.EqualFold(scalar, "false") {
			entry.Value = strings.EqualFold(scalar, "true")
		}
		entries = append(entries, entry)
	}
	return entries, true
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] {
		return text[1:last]
	}
	return text
}

// learnScalars learns from any other YAML.
func (p *pass) learnScalars(text string) {
	p.learnNamed(text)
	for rest := text; rest != ""; {
		var scalar string
		scalar, rest = cutScalar(rest)
		if isKey := strings.HasSuffix(scalar, ":") || strings.HasPrefix(rest, ":"); !isKey && distinctive(scalar) {
			p.learn(scalar)
		}
	}
}

// cutScalar returns the first quoted or bare scalar of a YAML text, and what follows it.
func cutScalar(text string) (scalar, rest string) {
	const separators = "{}[], \t\r\n"
	text = strings.TrimLeft(text, separators+":")
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		scalar, rest, _ = strings.Cut(text[1:], text[:1])
		return scalar, rest
	}
	if end := strings.IndexAny(text, separators); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
