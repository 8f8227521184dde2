package config

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"saltgate/internal/base/value"
)

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"90", "1.5 MiB", "", "9223372036854775807", "4GB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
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
			config, found := decode(value.Map{{Key: setting.path, Value: given}}, "/")
			err := errors.Join(found...)
			if err != nil && fmt.Sprintf("%.*s", len(setting.path), err) != setting.path {
				t.Errorf("the error for %s does not start with it: %v", setting.path, err)
			}
			_ = config.Validate()
		}
	})
}
