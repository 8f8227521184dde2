package openapi_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"saltgate/events"
	"saltgate/handlers/problem"
	"saltgate/internal/rules/diagnose"
	"saltgate/openapi/conform"
)

func load(t *testing.T) *conform.Checker {
	t.Helper()
	checker, err := conform.Load()
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

// The library checks every example against its schema, and the schemas are closed.
func TestDescriptionAndItsExamplesAreValid(t *testing.T) {
	if err := load(t).Document().Validate(t.Context(), openapi3.EnableExamplesValidation()); err != nil {
		t.Fatal(err)
	}
}

func TestExamplesOfEventsHaveTheDataOfTheirType(t *testing.T) {
	checker := load(t)
	media := checker.Document().Paths.Value("/v1/events").Get.Responses.Status(200).Value.Content["application/x-ndjson"]
	if len(media.Examples) == 0 {
		t.Fatal("no examples")
	}
	for name, example := range media.Examples {
		if err := checker.Value(media.Schema.Value, example.Value.Value); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func sorted[T any](values []T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = fmt.Sprint(v)
	}
	slices.Sort(texts)
	return texts
}

func TestOpenSetsListWhatTheCodeSends(t *testing.T) {
	schemas := load(t).Document().Components.Schemas
	for name, sent := range map[string][]string{
		"ProblemCode": sorted(problem.Codes()),
		"ErrorCode":   sorted(diagnose.ErrorCodes()),
		"WarningCode": sorted(diagnose.WarningCodes()),
		"EventType":   sorted(events.Types()),
	} {
		if diff := cmp.Diff(sent, sorted(schemas[name].Value.Enum)); diff != "" {
			t.Errorf("%s (-code +description):\n%s", name, diff)
		}
	}
}

func TestEachProblemCodeIsDescribedWithItsStatus(t *testing.T) {
	table := load(t).Document().Components.Schemas["ProblemCode"].Value.Description
	for _, code := range problem.Codes() {
		if !regexp.MustCompile(fmt.Sprintf("(?m)^\\| %d \\|.*`%s`", code.Status(), code)).MatchString(table) {
			t.Errorf("the table lacks %s under %d", code, code.Status())
		}
	}
}
