package redact

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"saltgate/internal/base/value"
)

// pass is one walk over a value. Its methods copy only what they change, and say if they did.
type pass struct {
	known       *secrets
	found       []string // what this walk has turned up, for the next
	inArguments bool
	catalog     bool // keys are the names of packages or functions, and say nothing of their values
}

func (p *pass) learn(secret string) {
	if !p.known.has(secret) {
		p.found = append(p.found, spellings(secret)...)
	}
}

func (p *pass) text(text string) string {
	spans := scan(text)
	for _, secret := range spans {
		p.learn(text[secret.start:secret.end])
	}
	return cover(text, p.known.find(spans, text))
}

// cover puts one Mask over each run of spans that touch.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, secret := range spans {
		if i == 0 || secret.start > done {
			out.WriteString(text[done:secret.start])
			out.WriteString(Mask)
		}
		done = max(done, secret.end)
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
		if p.known != nil && typed >= smallestSecretNumber && p.known.has(strconv.FormatInt(typed, 10)) {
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
	var command commandLine
	return mapList(items, func(_ int, item any) (any, bool) { return p.word(&command, item) })
}

// word masks an item of a list, which may be a command's argv.
func (p *pass) word(command *commandLine, item any) (any, bool) {
	word, isText := item.(string)
	if !isText {
		pending := command.pending
		command.pending = false
		if pending {
			return p.hide("", item)
		}
		return p.value(item)
	}
	offset := command.next(word)
	if strings.HasPrefix(word, "--") { // in an argv, --password=a b is one word
		if name, secret, found := strings.Cut(word, "="); found && isName(name) && secretName(name) && !harmless(name, secret) {
			offset = len(name) + 1
		}
	}
	if offset < len(word) {
		p.learn(word[offset:])
		p.text(word) // learns the first word too, in case this was a whole command line
		return word[:offset] + Mask, true
	}
	return p.value(item)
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
		known := p.known
		p.known = nil
		defer func() { p.known = known }()
	case shape.function != "" && holdsArguments(entry.Key):
		if args, ok := entry.Value.([]any); ok {
			return p.positional(shape.function, args)
		}
	case isPillar(entry.Key) && p.holdsPillar(entry.Value):
		return p.hidePillar(entry.Value)
	case secretName(entry.Key) && !p.catalog && !strings.ContainsAny(entry.Key, `/\|=`):
		return p.hide(entry.Key, entry.Value)
	}
	return p.value(entry.Value)
}

// hide masks all that lies under a secret name, except booleans and what is empty.
func (p *pass) hide(name string, v any) (any, bool) {
	if m, ok := v.(value.Map); ok && shapeOf(m).holdsStates(m) {
		return p.value(v) // the name is a minion's or a state's
	}
	return mapLeaves(v, name, func(_ string, leaf any) (any, bool) {
		text, ok := leafText(leaf)
		if !ok || text == Mask || harmless(name, text) || !p.inArguments && stockValue(name, text) {
			return leaf, false
		}
		p.learn(text)
		return Mask, true
	}, p.key)
}

func isName(text string) bool {
	for i := range len(text) {
		if !isNameByte(text[i]) {
			return false
		}
	}
	return text != ""
}
