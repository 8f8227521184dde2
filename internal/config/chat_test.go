package config

import (
	"regexp"
	"strings"
	"testing"
)

func TestChatMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{slack: {app_token_file: a}}":                                            "chat.url",
		"{slack: {bot_token_file: a}}":                                            "also set app_token_file",
		"{slack: {api_url: 'http://slack.example.com'}}":                          "loopback only",
		"{mattermost: {url: 'https://chat.example.com'}}":                         "chat.mattermost.token_file",
		"{url: 'https://a.example.com', mattermost: {token_file: a}}":             "chat.mattermost.url",
		"{public_channels: ['#ops']}":                                             "not its name",
		"{users: [{user: ada, slack: T01/U01}]}":                                  "pam:alice",
		"{users: [{user: 'pam:ada'}]}":                                            "no account",
		"{users: [{user: 'pam:ada', slack: U01}]}":                                "want the id",
		"{users: [{user: 'pam:ada', mattermost: ada}]}":                           "not a name",
		"{users: [{user: 'a:a', slack: T01/U01}, {user: 'b:b', slack: T01/U01}]}": "chat.users[1]: the slack account T01/U01 is listed twice",
	} {
		if _, err := load(t, "chat: "+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestChatManualsExamplesAreValid(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t, "../../docs/chat.md"), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		if _, err := load(t, example[1]); err != nil {
			t.Errorf("%v in:\n%s", err, example[1])
		}
	}
}
