package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Chat connects Slack and Mattermost.
type Chat struct {
	URL               string      `key:"url"` // of this gateway, for links and Mattermost's buttons
	Users             []ChatUser  `key:"users"`
	AccessHelp        string      `key:"access_help"`
	PublicChannels    []string    `key:"public_channels"`
	CommandsPerMinute int         `key:"commands_per_minute" min:"1"` // for each account
	Aliases           []ChatAlias `key:"aliases"`
	Slack             Slack       `key:"slack"`
	Mattermost        Mattermost  `key:"mattermost"`
}

// A ChatUser names the chat accounts of one Salt user.
type ChatUser struct {
	User       string   `key:"user"` // "eauth:name"
	Groups     []string `key:"groups"`
	Slack      []string `key:"slack"` // "WORKSPACE/MEMBER"
	Mattermost []string `key:"mattermost"`
}

// A ChatAlias is a short name for a job.
type ChatAlias struct {
	Name   string   `key:"name"`
	Params []string `key:"params"` // "name" or "name=default"
	Run    string   `key:"run"`
	Help   string   `key:"help"`
}

// Slack names an app's secrets. Requests come over HTTP with a SigningSecretFile, and by Socket
// Mode with an AppTokenFile.
type Slack struct {
	SigningSecretFile string `key:"signing_secret_file" as:"path"`
	AppTokenFile      string `key:"app_token_file" as:"path"`
	BotTokenFile      string `key:"bot_token_file" as:"path"`
	APIURL            string `key:"api_url"`
	HooksURL          string `key:"hooks_url"`
}

// On reports whether Slack is connected.
func (s Slack) On() bool { return s.SigningSecretFile != "" || s.AppTokenFile != "" }

// Mattermost names a server and the secrets of a slash command there.
type Mattermost struct {
	URL          string `key:"url"`
	TokenFile    string `key:"token_file" as:"path"`
	BotTokenFile string `key:"bot_token_file" as:"path"`
	// TrustTriggers leaves the server's signature on each request unchecked.
	TrustTriggers bool `key:"trust_triggers"`
}

// On reports whether Mattermost is connected.
func (m Mattermost) On() bool { return m.TokenFile != "" }

// On reports whether any platform is connected.
func (c Chat) On() bool { return c.Slack.On() || c.Mattermost.On() }

// Accounts lists the user's accounts, each as its platform, a slash and its id there.
func (u ChatUser) Accounts() (accounts []string) {
	for _, id := range u.Slack {
		accounts = append(accounts, "slack/"+id)
	}
	for _, id := range u.Mattermost {
		accounts = append(accounts, "mattermost/"+id)
	}
	return accounts
}

func defaultChat() Chat {
	return Chat{CommandsPerMinute: 30, Slack: Slack{APIURL: "https://slack.com/api/", HooksURL: "https://hooks.slack.com/"}}
}

// Ids only, since anyone can take a name.
var (
	chatAccount = regexp.MustCompile(`^(slack/[TE][A-Z0-9]{2,30}/[UW][A-Z0-9]{2,30}|mattermost/[a-z0-9]{26})$`)
	chatChannel = regexp.MustCompile(`^([CGD][A-Z0-9]{2,30}|[a-z0-9]{26}|\*)$`)
)

func (c Chat) check() (found problems) {
	if (c.On() || c.URL != "") && !isBaseURL(c.URL) {
		found.add(`chat.url: got %q, want the address at which people reach this gateway, `+
			`such as "https://salt.example.com"`, c.URL)
	}
	checkURL := func(setting, address string) {
		if !isBaseURL(address) || !Confidential(address) {
			found.add(`%s: got %q, want a URL such as "https://chat.example.com"; http is for loopback only`, setting, address)
		}
	}
	checkURL("chat.slack.api_url", c.Slack.APIURL)
	checkURL("chat.slack.hooks_url", c.Slack.HooksURL)
	if c.Mattermost != (Mattermost{}) {
		checkURL("chat.mattermost.url", c.Mattermost.URL)
		if !c.Mattermost.On() {
			found.add("chat.mattermost.token_file: name the file that holds the slash command's token")
		}
	}
	if c.Slack.BotTokenFile != "" && !c.Slack.On() {
		found.add("chat.slack: also set app_token_file for Socket Mode, or signing_secret_file for HTTP")
	}
	for i, channel := range c.PublicChannels {
		if !chatChannel.MatchString(channel) {
			found.add(`chat.public_channels[%d]: got %q, want a channel's id, not its name, or "*"; `+
				`the command whoami shows it`, i, channel)
		}
	}
	taken := map[string]bool{}
	for i, user := range c.Users {
		if err := user.check(taken); err != nil {
			found.add("chat.users[%d]: %w", i, err)
		}
	}
	return found
}

func (u ChatUser) check(taken map[string]bool) error {
	if backend, name, _ := strings.Cut(u.User, ":"); backend == "" || name == "" {
		return fmt.Errorf(`user is %q, want an eauth backend and a name, such as "pam:alice"`, u.User)
	}
	if len(u.Accounts()) == 0 {
		return errors.New("it has no account; give slack or mattermost")
	}
	for _, account := range u.Accounts() {
		platform, id, _ := strings.Cut(account, "/")
		switch {
		case !chatAccount.MatchString(account):
			return fmt.Errorf("%s has %q, want the id that the command whoami shows, not a name", platform, id)
		case taken[account]:
			return fmt.Errorf("the %s account %s is listed twice", platform, id)
		}
		taken[account] = true
	}
	return nil
}
