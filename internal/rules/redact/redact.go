// Package redact hides secrets in the arguments, results and events of Salt jobs.
//
// It finds them by their keys in a map, by the syntax around them in a text, which package scan
// knows, and by having seen them: a secret from the request, or from elsewhere in the same
// value, is masked wherever it shows. Time and memory grow in step with the input.
//
// Nothing here changes its input. What holds no secret is returned as it came, not copied, so
// treat results as read-only.
package redact

import (
	"slices"

	"saltgate/internal/base/value"
)

// Mask stands in for a secret.
const Mask = "********"

// Masker masks the secrets of one request. A nil *Masker masks by pattern alone. It is safe
// for concurrent use.
type Masker struct {
	options  Options
	function string
	known    *secrets
}

// Options say how a request is read.
type Options struct {
	Plain Plain
	// OnlyPositional means that an argument such as "A=1 make" reaches the function as it is, and is no keyword.
	OnlyPositional bool
}

// New learns the secrets of a request. The arguments may be in the bus's form, with "k=v"
// strings or a trailing __kwarg__ map.
func (o Options) New(function string, args []any, kwargs value.Map) *Masker {
	p := pass{options: o}
	p.call(function, args, kwargs)
	return &Masker{options: o, function: function, known: p.found.indexed()}
}

// New is [Options.New] with no options.
func New(function string, args []any, kwargs value.Map) *Masker {
	return Options{}.New(function, args, kwargs)
}

// Knowing returns a masker that looks for these secrets too. m must not be nil.
func (m *Masker) Knowing(secrets []string) *Masker {
	p := pass{known: m.known}
	for _, secret := range secrets {
		p.learn(secret)
	}
	if p.found == nil {
		return m
	}
	return &Masker{options: m.options, function: m.function, known: p.found.indexed()}
}

// Covers reports that m masks all that other does, and leaves the same keys plain.
func (m *Masker) Covers(other *Masker) bool {
	if other == nil {
		return true
	}
	if other.known != nil {
		for secret := range other.known.texts {
			if !m.known.has(secret) {
				return false
			}
		}
	}
	return m.function == other.function && slices.Equal(m.options.Plain.Keys, other.options.Plain.Keys)
}

// Text masks the secrets in a text.
func (m *Masker) Text(text string) string {
	return run(m, func(p *pass) string { return p.text(text) })
}

// Value masks the secrets in a result or an event. Map keys are masked too and stay unique; a
// state's key keeps its four parts.
func (m *Masker) Value(v any) any {
	return run(m, func(p *pass) any {
		p.catalog = m != nil && listsNames(m.function)
		masked, _ := p.value(v)
		return masked
	})
}

// Arguments masks the arguments of a call to the request's function.
func (m *Masker) Arguments(args []any, kwargs value.Map) ([]any, value.Map) {
	function := ""
	if m != nil {
		function = m.function
	}
	masked := run(m, func(p *pass) arguments { return p.call(function, args, kwargs) })
	return masked.args, masked.kwargs
}

// BusArguments is [Masker.Arguments] for the single list in which the bus carries them.
func (m *Masker) BusArguments(args []any) []any {
	masked, _ := m.Arguments(args, nil)
	return masked
}

// run masks once. If that turned up new secrets which may show elsewhere too, it masks again with
// those known. Each return has one that does not: the secret in its job's metadata.
func run[T any](m *Masker, mask func(*pass) T) T {
	p := &pass{}
	if m != nil {
		p.options, p.known = m.options, m.known
	}
	masked := mask(p)
	if p.found != nil && p.found.mayShowIn(p.searched) {
		return mask(&pass{options: p.options, known: p.found.indexed(), final: true})
	}
	return masked
}

// HideAll masks every argument of a sensitive job. Only the keywords' names remain.
func HideAll(args []any, kwargs value.Map) ([]any, value.Map) {
	hidden, _ := mapList(args, func(_ int, arg any) (any, bool) {
		if keywords, ok := arg.(value.Map); ok && keywords.Has(keywordMarker) {
			return hideKeywords(keywords), true
		}
		return Mask, true
	})
	return hidden, hideKeywords(kwargs)
}

func hideKeywords(kwargs value.Map) value.Map {
	hidden, _ := mapEntries(kwargs, func(entry value.Entry) (value.Entry, bool) {
		return value.Entry{Key: entry.Key, Value: Mask}, entry.Key != keywordMarker
	})
	return hidden
}
