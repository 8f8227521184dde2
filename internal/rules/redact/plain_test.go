package redact_test

import (
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/rules/redact"
)

var somePlain = redact.Options{Plain: redact.Plain{Keys: []string{"region", "db_password"}, Globs: []string{"*version", "service", "tag"}}}

func TestWhatAnInlinePillarShows(t *testing.T) {
	for claim, pillar := range map[string]string{
		"plain keys and booleans":   `{"version": "9f3c2ab71d", "app_version": 2, "region": "eu-west-1", "on": false, "other": "«x»"}`,
		"at any depth":              `{"app": {"version": "1.2", "dsn": "«x»"}, "apps": [{"tag": "feature/OPS-1234-FixLoginPage2024"}]}`,
		"no map and no list":        `{"version": ["«1»", true], "service": {"name": "«web»"}}`,
		"nothing long":              `{"version": "«` + strings.Repeat("1", 129) + `»", "tag": "«a\nb»"}`,
		"nothing with a secret key": `{"db_password": "«x»", "secrets": {"tag": "«x»", "on": true}}`,
		"nothing like a secret":     `{"tag": "«https://bob:x@host»", "version": "«Zq7kN0wn4Xp2»", "service": "«token=x»"}`,
		"no secret of another key":  `{"tag": "«v-swordfish99»", "password": "«swordfish99»"}`,
		"a job's keys are no globs": `{"region2": "«x»"}`,
	} {
		t.Run(claim, func(t *testing.T) {
			check(t, `{"pillar": `+pillar+`}`, func(input any) any {
				_, masked := somePlain.New("state.apply", nil, input.(value.Map)).Arguments(nil, input.(value.Map))
				return masked
			})
		})
	}
}

func TestAPillarInTextShowsWholeOrNotAtAll(t *testing.T) {
	for _, args := range []string{
		`["pillar={version: 9f3c2ab71d, 'service': \"payments\", on: True}"]`, `["pillar={\"version\": \"9f3c2ab71d\"}"]`,
		`["pillar=«{version: 9f3c2ab71d, dsn: x}»"]`, `["pillar=«{\"version\": \"9f3c2ab71d\", \"dsn\": \"x\"}»"]`,
	} {
		check(t, args, func(input any) any {
			masker := somePlain.New("state.apply", input.([]any), nil)
			if got := masker.Text("to 9f3c2ab71d"); got != "to 9f3c2ab71d" {
				t.Errorf("%s: a result reads %q", args, got)
			}
			return masker.BusArguments(input.([]any))
		})
	}
}

func TestWithoutPlainMasksAllOfAPillar(t *testing.T) {
	check(t, `[["web", "pillar=«{version: 2}»"], {"test": true, "kwarg": {"pillar": {"a": ["«1»"], "version": "«2»"}}}]`, func(input any) any {
		args, kwargs := redact.WithoutPlain(input.([]any)[0].([]any), input.([]any)[1].(value.Map))
		return []any{args, kwargs}
	})
}
