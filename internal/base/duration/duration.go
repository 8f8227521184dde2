// Package duration reads lengths of time as people write them. The config file and the API
// share this one grammar: a number of seconds, or numbers with units, such as "1d12h" or "2 weeks".
package duration

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltgate/internal/base/value"
)

// Day is always 24 hours.
const Day = 24 * time.Hour

// The errors of this package. Callers put them into words that suit their reader.
var (
	ErrSyntax = errors.New("not a duration")
	ErrRange  = errors.New("the duration is negative or too long")
)

// units has no "M", which may be meant as minutes or as months.
var units = map[string]time.Duration{
	"ns": time.Nanosecond,
	"us": time.Microsecond, "\u00b5s": time.Microsecond, "\u03bcs": time.Microsecond,
	"ms": time.Millisecond,
	"s":  time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": Day, "day": Day, "days": Day,
	"w": 7 * Day, "week": 7 * Day, "weeks": 7 * Day,
}

// unitPattern finds a unit that ends the text, or that the next number follows.
var unitPattern = regexp.MustCompile(`(` + strings.Join(slices.Sorted(maps.Keys(units)), "|") + `)(?:[\d.]|$)`)

// Parse reads a duration that is not negative. Spaces do not count.
func Parse(text string) (time.Duration, error) {
	rest := strings.ReplaceAll(strings.TrimSpace(text), " ", "")
	if seconds, err := strconv.ParseFloat(rest, 64); err == nil {
		return fromNanoseconds(seconds * float64(time.Second))
	}
	var total float64
	for {
		match := unitPattern.FindStringSubmatchIndex(rest)
		if match == nil {
			return 0, ErrSyntax
		}
		unitStart, unitEnd := match[2], match[3]
		number, err := strconv.ParseFloat(rest[:unitStart], 64)
		if err != nil {
			return 0, ErrSyntax
		}
		if math.Signbit(number) { // "-1h90m" is not 30 minutes
			return 0, ErrRange
		}
		total += number * float64(units[rest[unitStart:unitEnd]])
		rest = rest[unitEnd:]
		if rest == "" {
			return fromNanoseconds(total)
		}
	}
}

// FromValue reads a value of JSON or YAML: a number of seconds, or text for [Parse].
func FromValue(v any) (time.Duration, error) {
	switch v := v.(type) {
	case string:
		return Parse(v)
	case int64:
		return fromNanoseconds(float64(v) * float64(time.Second))
	case float64:
		return fromNanoseconds(v * float64(time.Second))
	case uint64, value.BigInt:
		return 0, ErrRange
	}
	return 0, ErrSyntax
}

func fromNanoseconds(n float64) (time.Duration, error) {
	if math.IsNaN(n) || n < 0 || n >= math.MaxInt64 {
		return 0, ErrRange
	}
	return time.Duration(math.Round(n)), nil
}
