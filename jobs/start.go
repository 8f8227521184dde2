package jobs

import (
	"regexp"
	"slices"
	"strings"

	"saltgate/internal/base/glob"
)

// cuttingFunctions can stop a minion or take its network down before a probe has seen them run.
var cuttingFunctions = []string{
	"state.apply", "state.highstate", "state.sls", "state.sls_id", "state.top", "state.high", "state.single",
	"system.reboot", "system.halt", "system.poweroff", "system.shutdown", "system.init", "minion.kill", "minion.restart",
	"service.stop", "service.restart", "ps.kill_pid", "ps.pkill", "ip.down", "ip.apply_network_settings",
	"pkg.install", "pkg.upgrade", "pkg.remove", "pkg.purge", "cmd.script*",
}

// cuttingCommand finds the same in a command line.
var cuttingCommand = regexp.MustCompile(`\b(reboot|shutdown|halt|poweroff|p?kill|killall|salt-minion|ifdown|iptables|nft)\b`)

// maxSearchedCommand bounds that search. A longer command is a script, and may do anything.
const maxSearchedCommand = 4096

// NeedsStartEvent reports whether minions are asked to announce that they begin the job. That adds a
// third to a quick job's time. It decides something only where the job may silence its minion, which
// then looks as if it had never got it, and in a rollout, whose places depend on who has begun.
func (r Request) NeedsStartEvent() bool {
	if r.Rollout != nil || glob.MatchAny(cuttingFunctions, r.Function) {
		return true
	}
	mayCutOff := func(arg any) bool {
		command, _ := arg.(string)
		return len(command) > maxSearchedCommand || cuttingCommand.MatchString(command)
	}
	return strings.HasPrefix(r.Function, "cmd.") && (slices.ContainsFunc(r.Args, mayCutOff) || mayCutOff(r.Kwargs.Get("cmd")))
}
