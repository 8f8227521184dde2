package jobs

import (
	"regexp"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

// standIn takes the place of a row of stars, to learn whether a secret in that place would be masked.
const standIn = "q7Zk2Vx9Lm4Tb8Wd"

var rowOfStars = regexp.MustCompile(`\*+`)

// refuseMasks faults a call that was copied from a masked one, since the minions would get the stars.
// Stars count as a mask if they are as many, and are a whole value or stand where a secret would be
// masked. Any others, such as a banner's, are the caller's own text.
func (p *parser) refuseMasks(function string, args Args, kwargs value.Map, places argumentPlaces) {
	var stars starFinder
	var trialArgs []any
	var trialKwargs value.Map
	for i, arg := range args {
		trialArgs = append(trialArgs, stars.in(arg, func() string { return places.ofArg(i) }))
	}
	for _, e := range kwargs {
		trial := value.Entry{Key: e.Key, Value: stars.in(e.Value, func() string { return places.ofKeyword(e.Key) })}
		if strings.HasPrefix(e.Key, "pillar") {
			trial.Key = "values" // or each text in it would be masked, a banner too
		}
		trialKwargs = append(trialKwargs, trial)
	}
	if stars.rows == 0 {
		return
	}
	if !stars.hasWhole {
		maskedArgs, maskedKwargs := redact.New(function, trialArgs, trialKwargs).Arguments(trialArgs, trialKwargs)
		if strings.Count(string(value.JSON([]any{maskedArgs, maskedKwargs})), standIn) >= stars.rows {
			return
		}
	}
	p.fault(stars.pointer, "An argument holds %s, the mask that hides a value in a job's history. Give the true value, "+
		"or rerun that job, which sends it.", redact.Mask)
}

// starFinder looks through arguments for rows of stars that have the mask's length.
type starFinder struct {
	rows     int
	hasWhole bool   // one of them is a whole value
	pointer  string // to the first argument that has a whole one, or else any
}

// in returns an argument with a stand-in for each row.
func (f *starFinder) in(arg any, pointer func() string) any {
	before := *f
	replaced := f.replace(arg)
	if before.rows == 0 && f.rows > 0 || f.hasWhole != before.hasWhole {
		f.pointer = pointer()
	}
	return replaced
}

func (f *starFinder) replace(v any) any {
	switch v := v.(type) {
	case string:
		return f.replaceInText(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = f.replace(item)
		}
		return list
	case value.Map:
		m := make(value.Map, len(v))
		for i, e := range v {
			m[i] = value.Entry{Key: f.replaceInText(e.Key), Value: f.replace(e.Value)}
		}
		return m
	}
	return v
}

func (f *starFinder) replaceInText(text string) string {
	if !strings.Contains(text, redact.Mask) {
		return text
	}
	f.hasWhole = f.hasWhole || strings.TrimSpace(text) == redact.Mask
	return rowOfStars.ReplaceAllStringFunc(text, func(row string) string {
		if row != redact.Mask {
			return row
		}
		f.rows++
		return standIn
	})
}
