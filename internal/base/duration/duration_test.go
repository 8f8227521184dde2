package duration_test

import (
	"errors"
	"testing"
	"time"

	"saltgate/internal/base/duration"
	"saltgate/internal/base/value"
)

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[any]time.Duration{
		int64(90): 90 * time.Second, 0.25: 250 * time.Millisecond, "0": 0, " 30 ": 30 * time.Second,
		"1e3": 1000 * time.Second, "1 000": 1000 * time.Second, "+5m": 5 * time.Minute,
		"1d12h": 36 * time.Hour, "1 day 12 hours": 36 * time.Hour, "1.5d": 36 * time.Hour, "1e1d": 240 * time.Hour,
		".5h": 30 * time.Minute, "1h.5m": time.Hour + 30*time.Second, "2 weeks": 14 * duration.Day,
		"1min30sec": 90 * time.Second, "5ms": 5 * time.Millisecond, "1500µs": 1500 * time.Microsecond,
	} {
		if got, err := duration.FromValue(given); err != nil || got != want {
			t.Errorf("FromValue(%#v) = %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestWhatIsNoDurationIsRefused(t *testing.T) {
	for want, inputs := range map[error][]any{
		duration.ErrSyntax: {"", "soon", "h", "6M", "1y", "2 months", "1h 5", "1h-5m", "1,5h", "01:30", true, nil, []any{}},
		duration.ErrRange:  {"-1", "-1h90m", "-0h5m", "NaN", "inf", "300000d", int64(-1), 1e300, value.BigInt("1")},
	} {
		for _, given := range inputs {
			if got, err := duration.FromValue(given); !errors.Is(err, want) {
				t.Errorf("FromValue(%#v) = %s, %v; want the error %q", given, got, err, want)
			}
		}
	}
}

// FuzzParse checks that whatever Go reads as a positive duration means the same here.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"90", "1d12h", "1h 5", "", "9223372036854775807", "1.h2us", "+3ns"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := duration.Parse(text)
		if got < 0 {
			t.Errorf("Parse(%q) = %s", text, got)
		}
		want, goErr := time.ParseDuration(text)
		if goErr == nil && want > 0 && want < 1<<62 && (err != nil || (got-want).Abs() > time.Millisecond) {
			t.Errorf("Parse(%q) = %s, %v, but Go reads %s", text, got, err, want)
		}
	})
}
