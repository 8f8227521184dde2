package redact

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact/scan"
)

// pass is one walk over a value. Its methods copy only what they change, and say if they did.
type pass struct {
	options Options
	known   *secrets
	search  search
	// found holds what this walk has turned up, for the next, with known as its parent. It is nil until then.
	found       *secrets
	searched    []string // the texts in which a next walk would look for them
	final       bool     // no walk follows
	reading     scan.Reading
	inRequest   bool // which a person may have to approve
	inArguments bool // of a request, or of a job that a result shows
	inEnv       bool // the variables of a command, which it could hand to a shell
	inPillar    bool // all is going to be masked, so the walk is only to learn
	catalog     bool // keys are the names of packages or functions, and say nothing of their values
}

func (p *pass) learn(secret string) {
	if p.final || p.known.has(secret) || p.found.has(secret) || p.found.isFull() {
		return
	}
	for _, text := range spellings(secret) {
		if p.known.has(text) {
			continue
		}
		if p.found == nil {
			p.found = newSecrets(p.known)
		}
		p.found.add(text)
	}
}

func (p *pass) noteSearched(text string) {
	const usualTexts = 8
	if p.final || len(text) < shortestSecret {
		return
	}
	if p.searched == nil {
		p.searched = make([]string, 0, usualTexts)
	}
	p.searched = append(p.searched, text)
}

func (p *pass) text(text string) string {
	p.noteSearched(text)
	return p.textWith(p.known, text)
}

func (p *pass) textWith(known *secrets, text string) string {
	spans := scan.Find(text, p.reading)
	for _, span := range spans {
		// Words that a file has under a secret name are as likely to be an example, and to show by chance.
		if secret := text[span.Start:span.End]; p.inArguments || p.reading == scan.AsCommand || !scan.IsWording(secret) {
			p.learn(secret)
		}
	}
	repeats := p.search.find(known, nil, text)
	if p.readsCommands() {
		repeats = onlyLiterals(repeats, text)
	}
	return cover(text, append(spans, repeats...))
}

// cover puts one Mask over each run of spans that touch.
func cover(text string, spans []scan.Span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b scan.Span) int { return cmp.Compare(a.Start, b.Start) })
	var out strings.Builder
	done := 0
	for i, secret := range spans {
		if i == 0 || secret.Start > done {
			out.WriteString(text[done:secret.Start])
			out.WriteString(Mask)
		}
		done = max(done, secret.End)
	}
	out.WriteString(text[done:])
	return out.String()
}

func (p *pass) value(v any) (any, bool) {
	switch typed := v.(type) {
	case string:
		if masked := p.text(typed); masked != typed {
			return masked, true
		}
	case []byte:
		if masked := p.text(string(typed)); masked != string(typed) {
			return []byte(masked), true
		}
	case int64:
		const smallestSecretNumber = 100_000 // below it are the ports, sizes and counts
		if typed < smallestSecretNumber {
			break
		}
		digits := strconv.FormatInt(typed, 10)
		p.noteSearched(digits)
		if p.known.has(digits) {
			return Mask, true
		}
	case []any:
		if masked, changed := p.list(typed); changed {
			return masked, true
		}
	case value.Map:
		if masked, changed := p.entries(typed); changed {
			return masked, true
		}
	}
	return v, false
}

func (p *pass) list(items []any) ([]any, bool) {
	var command argv
	return mapList(items, func(_ int, item any) (any, bool) { return p.word(&command, item) })
}

// word masks an item of a list, which may be a command's argv.
func (p *pass) word(command *argv, item any) (any, bool) {
	word, isText := item.(string)
	if !isText {
		if command.SkipOperand() {
			return p.hide("", item)
		}
		return p.value(item)
	}
	offset := command.Next(word)
	if strings.HasPrefix(word, "--") { // in an argv, --password=a b is one word
		name, secret, _ := strings.Cut(word, "=")
		if scan.IsName(name) && scan.SecretName(name) && !scan.Harmless(name, secret) {
			offset = len(name) + 1
		}
	}
	// The list may be no argv after all, and the item a whole command line.
	end := offset + scan.PlainLiteral(word[offset:])
	if command.mayBeShell && p.readsCommands() {
		end = offset + scan.ShellLiteral(word[offset:])
	}
	command.mayBeShell = command.mayBeShell || scan.StartsShell(word)
	if end == offset {
		return p.value(item)
	}
	p.learn(word[offset:end])
	p.text(word)
	return word[:offset] + Mask + p.text(word[end:]), true
}

func (p *pass) entries(m value.Map) (value.Map, bool) {
	shape, renamed := shapeOf(m), false
	masked, changed := mapEntries(m, func(entry value.Entry) (value.Entry, bool) {
		key := p.key(entry.Key)
		v, changed := p.entryValue(shape, entry)
		renamed = renamed || key != entry.Key
		return value.Entry{Key: key, Value: v}, changed || key != entry.Key
	})
	if renamed {
		makeUnique(masked, m)
	}
	return masked, changed
}

func (p *pass) entryValue(shape shape, entry value.Entry) (any, bool) {
	switch {
	case shape.protects(entry.Key):
		return p.byPatternAlone(entry.Value)
	case shape.repeatsCommand(entry.Key):
		defer p.readAs(scan.AsCommand)()
	case shape.function != "" && holdsArguments(entry.Key):
		if args, ok := entry.Value.([]any); ok {
			return p.positional(shape.function, args)
		}
	case p.readsCommands() && declaresCommand(entry.Value): // the key is a state's id
	case p.readsCommands() && entry.Key == "env" && !p.inEnv:
		p.inEnv = true
		defer func() { p.inEnv = false }()
	case isPillar(entry.Key) && !p.inPillar && p.holdsPillar(entry.Value):
		return p.hidePillar(entry.Value)
	case structuralKey(entry.Key): // names no secret
		return p.value(entry.Value)
	case scan.SecretName(entry.Key) && !p.catalog && !strings.ContainsAny(entry.Key, `/\|=`):
		return p.hide(entry.Key, entry.Value)
	case shape.setting != "" && scan.IsValueField(entry.Key):
		return p.hide(shape.setting, entry.Value)
	}
	if text, ok := entry.Value.(string); ok {
		if at := scan.SecretAt(entry.Key, text); at < len(text) && text[at:] != Mask {
			return p.hideFrom(text, at)
		}
	}
	return p.value(entry.Value)
}

// hideFrom masks the literal that begins within a text.
func (p *pass) hideFrom(text string, start int) (any, bool) {
	end := start + scan.PlainLiteral(text[start:])
	if p.readsCommands() {
		end = start + scan.ShellLiteral(text[start:])
	}
	if end == start {
		return p.value(text)
	}
	p.learn(text[start:end])
	return p.text(text[:start]) + Mask + p.text(text[end:]), true
}

// byPatternAlone masks a text or a list of texts, but not for holding a known secret.
func (p *pass) byPatternAlone(v any) (any, bool) {
	switch typed := v.(type) {
	case string:
		if masked := p.textWith(nil, typed); masked != typed {
			return masked, true
		}
	case []any:
		if masked, changed := mapList(typed, func(_ int, item any) (any, bool) { return p.byPatternAlone(item) }); changed {
			return masked, true
		}
	case value.Map, []byte:
		return p.value(v)
	}
	return v, false
}

// hide masks all that lies under a secret name, except booleans and what is empty.
func (p *pass) hide(name string, v any) (any, bool) {
	if m, ok := v.(value.Map); ok && shapeOf(m).holdsStates(m) {
		return p.value(v) // the name is a minion's or a state's
	}
	return mapLeaves(v, func(leaf any) (any, bool) {
		text, ok := leafText(leaf)
		if !ok || text == Mask || scan.Harmless(name, text) || !p.inArguments && scan.StockValue(name, text) {
			return leaf, false
		}
		p.learn(text)
		if p.inEnv {
			return p.hideVariable(text), true
		}
		return Mask, true
	}, p.key)
}
