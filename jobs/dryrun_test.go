package jobs_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/jobs"
)

func TestForRealRemovesWhatMakesADryRun(t *testing.T) {
	const none, unclear = "no dry run", "a dry run that is not run for real"
	for call, want := range map[string]string{
		`local state.apply ["a"] {"test":true,"pillar":{"test":true}}`: `state.apply ["a"] {"pillar":{"test":true}}`,
		`local state.apply [] {"test":"False"}`:                        unclear,
		`local state.apply [] {"mock":true,"test":false}`:              `state.apply [] {}`,
		`local state.apply ["a","test=True"] {}`:                       `state.apply ["a"] {}`,
		`local state.apply [{"__kwarg__":true,"test":1}] {}`:           `state.apply [{"__kwarg__":true}] {}`,
		`local state.test ["a"] {}`:                                    `state.apply ["a"] {}`,
		`local state.highstate [true] {}`:                              `state.highstate [] {}`,
		`local state.sls ["a",true,"b"] {}`:                            `state.sls ["a",null,"b"] {}`,
		`local state.single ["file.absent","/a",true] {}`:              `state.single ["file.absent","/a"] {}`,
		`runner state.orchestrate ["a","base",true] {}`:                `state.orchestrate ["a","base"] {}`,
		`runner state.sls ["a"] {"test":true}`:                         `state.sls ["a"] {}`,

		`local state.apply ["a"] {"Test":true}`:        `state.apply ["a"] {}`,
		`local state.sls ["a","TEST=1"] {"test":null}`: `state.sls ["a"] {}`,
		`local state.apply [] {"test":0}`:              `state.apply [] {}`,
		`local state.apply [] {"test":"yes"}`:          `state.apply [] {}`,
		`local state.request ["a"] {}`:                 `state.apply ["a"] {}`,

		`local state.apply ["a"] {"test":"True\u0020pillar={version:\u00207}"}`: unclear,
		`local state.apply ["test=True\u0020saltenv=dev"] {}`:                   unclear,
		`local state.apply [] {"mock":"True\u0020a"}`:                           unclear,
		`local state.apply [] {"test":["a"]}`:                                   unclear,
		`local state.sls ["a","b"] {}`:                                          unclear,

		`local state.apply [] {"Test":true,"test":false}`:         none,
		`local state.apply [] {"Test":"yes"}`:                     none,
		`runner state.orch ["a"] {"Test":true}`:                   none,
		`local state.apply ["a"] {}`:                              none,
		`local state.apply [] {"test":false}`:                     none,
		`local state.apply ["test=False"] {}`:                     none,
		`local state.apply [] {"test":"********"}`:                none,
		`local state.single ["file.absent","/a"] {"mock":true}`:   none,
		`local state.template_str ["a"] {"test":true}`:            none,
		`local cmd.run ["reboot"] {"test":true}`:                  none,
		`runner state.sls ["a","base"] {}`:                        none,
		`runner state.orchestrate_single ["a","b"] {"test":true}`: none,
	} {
		parts := strings.Fields(call)
		r := jobs.Request{Client: parts[0], Function: parts[1]}
		if err := json.Unmarshal(fmt.Appendf(nil, `{"args":%s,"kwargs":%s}`, parts[2], parts[3]), &r); err != nil {
			t.Fatal(err)
		}
		got := none
		if stripped, err := r.ForReal(); err == nil {
			got = fmt.Sprintf("%s %s %s", stripped.Function, jobs.Encode(stripped.Args), value.JSON(stripped.Kwargs))
		} else if strings.Contains(err.Error(), "not a plain yes") {
			got = unclear
		}
		if got != want || (jobs.Job{Request: r}).WithoutNulls().DryRun != (want != none) {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}
