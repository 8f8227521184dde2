package yamlfile_test

import (
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
)

func TestAColonInAListWithinBraces(t *testing.T) {
	for text, want := range map[string]string{
		`{urls: [tls://nats.example.com:4222], user: a}`: `{"urls":["tls://nats.example.com:4222"],"user":"a"}`,
		`{urls: [nats://10.0.0.1:4222, nats://b:1]}`:     `{"urls":["nats://10.0.0.1:4222","nats://b:1"]}`,
		`{a: {b: [G@os:Debian, pam:ops:x ,on:off]}}`:     `{"a":{"b":["G@os:Debian","pam:ops:x","on:off"]}}`,
		"{a: [\n    b:c,\n    d:e\n  ]}":                 `{"a":["b:c","d:e"]}`,
		"{a: [b: c, \"d\":e, {f: [g:h]}], k: 1}":         `{"a":[{"b":"c"},{"d":"e"},{"f":["g:h"]}],"k":1}`,
	} {
		got, err := yamlfile.Parse([]byte("v: " + text))
		if err != nil || string(value.JSON(got.Get("v"))) != want {
			t.Errorf("%s gave %s (%v), want %s", text, value.JSON(got.Get("v")), err, want)
		}
	}
}
