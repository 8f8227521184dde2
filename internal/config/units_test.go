package config

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"saltgate/internal/base/value"
)

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"90", "1d12h", "1.5 MiB", "1h 5", "", "9223372036854775807", "4GB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseDuration(text); err == nil && got < 0 {
			t.Errorf("parseDuration(%q) = %s", text, got)
		} else if goes, goErr := time.ParseDuration(text); err == nil && goErr == nil && (got-goes).Abs() > time.Millisecond {
			t.Errorf("parseDuration(%q) = %s, but Go reads %s", text, got, goes)
		}
		if size, err := parseSize(text); err == nil {
			if again, err := parseSize(strconv.FormatInt(size, 10)); err != nil || again != size {
				t.Errorf("parseSize(%q) = %d, which reads back as %d, %v", text, size, again, err)
			}
		}
	})
}

// FuzzDecode gives each setting any value: it is taken, or refused, and nothing panics.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`null`, `-1`, `"x"`, `true`, `1e300`, `[null,{"user":[]}]`, `{"a.b":{}}`, `[["1s"]]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		given, err := value.ParseJSON([]byte(text), 16)
		if err != nil {
			return
		}
		for _, setting := range Default().settings() {
			config, err := decode(value.Map{{Key: setting.path, Value: given}}, "/")
			if err != nil && fmt.Sprintf("%.*s", len(setting.path), err) != setting.path {
				t.Errorf("the error for %s does not start with it: %v", setting.path, err)
			}
			_ = config.Validate()
		}
	})
}
