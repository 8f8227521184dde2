package salt

import (
	"strings"
)

// Tag is what an event's tag says about a job. It is zero for other events.
// A minion can fire any tag, so it proves nothing about the sender.
type Tag struct {
	Family string // "job", "run" or "wheel"
	JID    string // empty in salt/job/error
	Kind   string // such as "new", "ret", "prog", "start", "publish", "error" or "args"; "minions" for a bare jid
	Minion string // set for a job's "ret", "start" and "prog"
}

// ParseTag splits a tag such as salt/job/<jid>/ret/<minion>.
func ParseTag(tag string) Tag {
	if isJID(tag) {
		return Tag{Family: "job", JID: tag, Kind: "minions"}
	}
	rest, ok := strings.CutPrefix(tag, "salt/")
	family, rest, _ := strings.Cut(rest, "/")
	if !ok || family != "job" && family != "run" && family != "wheel" {
		return Tag{}
	}
	if rest == "error" {
		return Tag{Family: family, Kind: "error"}
	}
	jid, rest, _ := strings.Cut(rest, "/")
	kind, rest, _ := strings.Cut(rest, "/")
	if kind == "" || jid == "" && kind != "error" {
		return Tag{}
	}
	parsed := Tag{Family: family, JID: jid, Kind: kind}
	if family != "job" {
		return parsed
	}
	switch kind {
	case "ret", "start":
		parsed.Minion = rest
	case "prog": // ends in the state's number
		parsed.Minion = rest
		if last := strings.LastIndexByte(rest, '/'); last >= 0 {
			parsed.Minion = rest[:last]
		}
	}
	return parsed
}

// isJID knows Salt's own form: 20 digits of time, and with unique_jid a suffix.
func isJID(text string) bool {
	stamp, suffix, _ := strings.Cut(text, "_")
	return len(stamp) == 20 && strings.Trim(stamp, "0123456789") == "" && !strings.Contains(suffix, "/")
}
