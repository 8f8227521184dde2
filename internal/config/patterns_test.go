package config

import (
	"fmt"
	"strings"
	"testing"
)

func wantLoad(t *testing.T, text, want string) {
	t.Helper()
	_, err := load(t, text)
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", text, err, want)
	}
}

func TestAGlobThatMatchesNoFunctionIsRefused(t *testing.T) {
	for setting, file := range map[string]string{
		"approvals.rules[0].functions":   "approvals:\n  rules:\n  - functions: %s",
		"jobs.sensitive_functions":       "\njobs:\n  sensitive_functions: %s",
		"history.ignore_functions":       "\nhistory:\n  ignore_functions: %s",
		"webhooks.outbound[0].functions": "webhooks.outbound:\n- user: pam:a\n  functions: %s\n  name: a\n  secret: s\n  url_file: u",
	} {
		for list, cause := range map[string]string{
			`[“cmd.*”]`:                "the mark “",
			`[‘cmd.*’]`:                "the mark ‘",
			"[cmd.run\u200b]":          "U+200B",
			`test.fib test.rand_sleep`: "holds ' '",
			`["a.b, c.d"]`:             "write a list",
			`a.b;c.d`:                  "holds ';'",
			`['cmd\..*']`:              "the wildcards are",
			`['cmd.[run']`:             "holds '['",
			`['cmd.[/]']`:              "holds '['",
			`['[cmd.*]']`:              "matches no function",
			`[Cmd.run]`:                "capital letter",
			`[cmd]`:                    "matches no function",
			`[cmd.]`:                   "matches no function",
			`['.*']`:                   "matches no function",
			`[local.cmd.run]`:          "no prefix",
			`['']`:                     "is empty",
		} {
			wantLoad(t, fmt.Sprintf(file, list), "saltgate.yaml: line 3: "+setting+"[0]: got ")
			wantLoad(t, fmt.Sprintf(file, list), cause)
		}
		const valid = `['*', cmd*, '*.run', 'cmd?run', 'cmd.[!x]*', 'pkg.[i,r]*', runner.jobs.*, wheel.key.accept, my-mod.do_2, '[M]y.*']`
		wantLoad(t, fmt.Sprintf(file, valid), "")
	}
}

func TestMistypedNamesAndTagsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`approvals: {exempt: ["deploy/eu west/*", "ci/'x'", "build:ü#1", runner.*]}`:            "",
		`approvals: {rules: [{tags: a, approvers: ["Domain Admins%", "ldap:Pat O’Brien"]}]}`:    "",
		`approvals: {rules: [{clients: [runner], functions: [state.orch, runner.state.*]}]}`:    "",
		`history: {ignore_functions: ["test.ping,test.version"]}`:                               "",
		`jobs: {sensitive_functions: ["test.ping,test.version"]}`:                               "holds ','",
		`approvals: {rules: [{clients: [local], functions: [wheel.key.*]}]}`:                    "clients lack wheel",
		`approvals: {rules: [{min_minions: 2, functions: [runner.state.*]}]}`:                   "never meets min_minions",
		`approvals: {exempt: [“deploy/*”]}`:                                                     "approvals.exempt[0]: got",
		`approvals: {rules: [{tags: [a, deploy/*”]}]}`:                                          "rules[0].tags[1]: got",
		`approvals: {rules: [{tags: a, approvers: [“pam:alice”]}]}`:                             "the mark “",
		`approvals: {rules: [{tags: a, approvers: [pam:„alice“]}]}`:                             "the mark „",
		`approvals: {rules: [{tags: a, approvers: ops% pam:alice}]}`:                            "reads as one name",
		`events: {grants: [{user: «pam:ci»}]}`:                                                  "grants[0].user: got",
		`events: {grants: [{user: "pam: ci"}]}`:                                                 "space after the colon",
		`events: {grants: [{user: pam:ci, read: [“a/*”]}]}`:                                     "grants[0].read[0]: got",
		`events: {grants: [{user: pam:ci, fire: ["\u200ba/"]}]}`:                                "grants[0].fire[0]: got",
		`webhooks: {inbound: [{name: a, scheme: github, secret: s, user: a:b, events: [“x”]}]}`: "inbound[0].events[0]: got",
		`chat: {users: [{user: pam:a, slack: T123/U123, groups: [“ops”]}]}`:                     "users[0].groups[0]: got",
	} {
		wantLoad(t, text, want)
	}
}
