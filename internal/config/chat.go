package config

// Chat connects Slack and Mattermost.
type Chat struct{}

func defaultChat() Chat { return Chat{} }

func (Chat) check() []error { return nil }
