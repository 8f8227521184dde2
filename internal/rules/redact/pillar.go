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

// hidePillar masks every value, and learns those that are unlikely to show by chance.
func (p *pass) hidePillar(pillar any) (any, bool) {
	if text, ok := pillar.(string); ok {
		p.learnPillarText(text)
		return Mask, true
	}
	p.learnNamed(pillar)
	return mapLeaves(pillar, "", func(_ string, leaf any) (any, bool) {
		if text, ok := leafText(leaf); ok && distinctive(text) {
			p.learn(text)
		}
		return Mask, true
	}, p.key)
}

// learnNamed learns what in a pillar has a secret name, or sits in a URL or a command.
func (p *pass) learnNamed(pillar any) {
	defer p.readAs(scan.AsText)()
	wasInPillar := p.inPillar
	p.inPillar = true
	p.value(pillar)
	p.inPillar = wasInPillar
}

// learnPillarText reads a pillar that is still text, which the minion will parse as YAML.
func (p *pass) learnPillarText(text string) {
	const maxDepth = 64
	if parsed, err := value.ParseJSON([]byte(text), maxDepth); err == nil {
		p.hidePillar([]any{parsed})
		return
	}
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
