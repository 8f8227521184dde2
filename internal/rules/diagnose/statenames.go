package diagnose

import (
	"fmt"
	"slices"
	"strings"
)

// statesOnly lists, by module, Salt's common states whose names no execution function has.
var statesOnly = map[string][]string{
	"archive":         {"extracted"},
	"cmd":             {"wait", "wait_script"},
	"cron":            {"present", "absent", "file", "env_present", "env_absent"},
	"file":            {"managed", "absent", "directory", "recurse", "exists", "missing", "serialize", "keyvalue", "tidied", "cached"},
	"git":             {"latest", "present", "detached", "cloned"},
	"grains":          {"present", "absent", "exists", "list_present", "list_absent"},
	"group":           {"present", "absent"},
	"host":            {"present", "absent", "only"},
	"module":          {"run", "wait"},
	"mount":           {"mounted", "unmounted", "swap", "fstab_present", "fstab_absent"},
	"pip":             {"installed", "removed", "uptodate"},
	"pkg":             {"installed", "latest", "removed", "purged", "uptodate", "downloaded", "group_installed", "held", "unheld"},
	"pkgrepo":         {"managed", "absent"},
	"schedule":        {"present", "absent"},
	"service":         {"running", "dead"},
	"ssh_auth":        {"present", "absent", "manage"},
	"ssh_known_hosts": {"present", "absent"},
	"sysctl":          {"present"},
	"test":            {"nop", "succeed_with_changes", "succeed_without_changes", "fail_with_changes", "fail_without_changes"},
	"timezone":        {"system"},
	"user":            {"present", "absent"},
}

// unavailableFailure is for a function that the minion lacks, in Salt's words.
func unavailableFailure(job *Job, text string) *Finding {
	f := NewFinding(FunctionUnavailable, Confirmed, No, sentence(text), "function", job.Function, "reason", clip(text, evidenceLimit))
	module, name, _ := strings.Cut(job.Function, ".")
	if slices.Contains(statesOnly[module], name) {
		f.Message = fmt.Sprintf("'%s' is not available: it is a state, and a job runs execution functions.", job.Function)
		f.Hint = fmt.Sprintf(`Run state.single with the arguments %q and the state's name, or apply an SLS that has it.`, job.Function)
	}
	return f
}
