package validation_test

import (
	"encoding/json"
	"testing"

	"saltgate/internal/base/validation"
)

func TestJSONHasEitherAPointerOrAParameter(t *testing.T) {
	for want, field := range map[string]validation.FieldError{
		`{"pointer":"/args/0","detail":"No."}`: validation.InBody("/args/0", "No."),
		`{"pointer":"","detail":"No."}`:        validation.InBody("", "No."),
		`{"parameter":"limit","detail":"No."}`: validation.InParameter("limit", "No."),
	} {
		got, err := json.Marshal(field)
		if string(got) != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		var back validation.FieldError
		if err := json.Unmarshal(got, &back); back != field || err != nil {
			t.Errorf("%s was read as %+v, %v", got, back, err)
		}
	}
}

func TestAnErrorSaysEveryDetail(t *testing.T) {
	err := &validation.Error{Fields: []validation.FieldError{validation.InBody("/a", "One."), validation.InParameter("b", "Two.")}}
	if got := err.Error(); got != "One. Two." {
		t.Errorf("Error() = %q", got)
	}
}
