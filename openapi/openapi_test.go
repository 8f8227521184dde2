package openapi_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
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

// /docs fills each example into its form, and one click sends it.
func TestTheFormsOfTheDocsAreSafeToSendAsTheyAre(t *testing.T) {
	for path, item := range load(t).Document().Paths.Map() {
		for method, operation := range item.Operations() {
			for _, ref := range slices.Concat(item.Parameters, operation.Parameters) {
				p := ref.Value
				if !p.Required && (p.Example != nil || len(p.Examples) > 0 || p.Schema.Value.Example != nil) {
					t.Errorf("%s %s: the example of the optional %s would be sent; put it in the description", method, path, p.Name)
				}
			}
			// A preview runs nothing, and a chat's callback is refused without that chat's signature.
			if operation.RequestBody == nil || strings.HasSuffix(path, "/preview") || strings.HasPrefix(path, "/v1/chat/") {
				continue
			}
			media := operation.RequestBody.Value.Content["application/json"]
			for _, body := range examplesOf(media) {
				function, _ := body["function"].(string)
				if body["target"] == "*" && function != "test.ping" || body["force"] == true || body["dry_run"] == false {
					t.Errorf("%s %s: the example %v could change a fleet", method, path, body)
				}
			}
			if media != nil && len(media.Schema.Value.Properties) > 0 && len(examplesOf(media)) == 0 {
				t.Errorf("%s %s: without an example, each optional field would be filled in", method, path)
			}
		}
	}
}

func examplesOf(media *openapi3.MediaType) (bodies []map[string]any) {
	if media == nil {
		return nil
	}
	values := []any{media.Example, media.Schema.Value.Example}
	for _, example := range media.Examples {
		values = append(values, example.Value.Value)
	}
	for _, v := range values {
		if body, ok := v.(map[string]any); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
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
