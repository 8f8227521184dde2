package diagnose

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

const failsInResult = "failed function_failed confirmed yes"

// recordedResults gives the verdict for each of [resultRecordings] that is no success.
var recordedResults = map[string]struct{ want, says string }{
	"cp.get_file missing":       {failsInResult, "cp.get_file failed: the master has no such file."},
	"cp.get_file no_folder":     {failsInResult, "folder does not exist"},
	"cp.get_template missing":   {failsInResult, "the template"},
	"cp.get_template no_folder": {failsInResult, "folder"},
	"cp.get_url missing":        {failsInResult, "source is missing"},
	"cp.get_url no_folder":      {failsInResult, "folder"},
	"cp.get_file_str missing":   {failsInResult, "could not fetch"},
	"cp.cache_file missing":     {failsInResult, "could not fetch"},
	"cp.cache_files missing":    {failsInResult, "every file"},
	"cp.recv unwritten":         {failsInResult, "could not write"},
	"cp.recv no_folder":         {failsInResult, "folder does not exist"},
	"cp.push refused":           {failsInResult, "the master refused"},

	"file.chown no_user":   {failsInResult, "User does not exist; Group does not exist."},
	"file.chown missing":   {failsInResult, "File not found."},
	"file.chgrp no_group":  {failsInResult, "Group does not exist."},
	"file.set_mode bad":    {failsInResult, "Invalid Mode rwx."},
	"file.get_sum missing": {failsInResult, "File not found."},
	"file.find bad":        {failsInResult, "invalid size"},

	"ssh.set_auth_key no_user":           {failsInResult, "the user"},
	"ssh.set_auth_key spaces":            {failsInResult, "a space"},
	"ssh.set_auth_key bad":               {failsInResult, "Invalid public key."},
	"ssh.set_auth_key_from_file no_keys": {failsInResult, "holds no key"},
	"ssh.set_known_host no_name":         {failsInResult, "hostname argument required."},

	"http.query 503":        {failsInResult, "HTTP 503"},
	"http.query dead":       {failsInResult, "Connection refused."},
	"runner.http.query 503": {failsInResult, "HTTP 503"},

	"grains.append no_list":   {failsInResult, "The key os is not a valid list."},
	"grains.remove no_list":   {failsInResult, "The key os is not a valid list."},
	"mine.send unknown":       {failsInResult, "is missing"},
	"runner.salt.cmd unknown": {failsInResult, "'nosuch.fn' is not available."},

	"wheel.key.accept mistyped":       {failsInResult, `no key for "nwe1"`},
	"wheel.key.accept rejected":       {failsInResult, `"new2" is still rejected`},
	"wheel.key.reject mistyped":       {failsInResult, `no key for "nwe2"`},
	"wheel.key.reject accepted":       {failsInResult, `"new1" is still accepted`},
	"wheel.key.gen_accept exists":     {failsInResult, "has a key already"},
	"wheel.file_roots.write no_env":   {failsInResult, "nosuch is not present."},
	"wheel.pillar_roots.write no_env": {failsInResult, "nosuch is not present."},

	"pkg.add_repo_key missing":       {failsInResult, "could not be fetched"},
	"shadow.set_password no_user":    {failsInResult, "the user does not exist"},
	"shadow.lock_password no_user":   {failsInResult, "the user does not exist"},
	"shadow.unlock_password no_user": {failsInResult, "the user does not exist"},

	// A minion gives these a retcode itself.
	"group.adduser no_user":  {"failed nonzero_exit confirmed yes", "retcode 3"},
	"user.add no_group":      {"failed nonzero_exit confirmed yes", "retcode 6"},
	"user.chgroups no_group": {"failed nonzero_exit confirmed yes", "retcode 6"},
	"user.chuid taken":       {"failed nonzero_exit confirmed yes", "retcode 4"},
	"service.start unknown":  {"failed nonzero_exit confirmed yes", "retcode 1"},
	"archive.tar missing":    {"failed nonzero_exit confirmed yes", "retcode 2"},
	"pkg.install unknown":    {"failed exception confirmed yes", "Unable to locate package"},
	"git.clone missing":      {"failed exception confirmed yes", "git.clone failed"},
	"grains.set refused":     {"failed nonzero_exit confirmed yes", "force=True"},
	"schedule.delete absent": {"failed nonzero_exit confirmed yes", "does not exist"},

	"pillar.items broken":              {"failed pillar_failed confirmed yes", "ender"},
	"pillar.data broken":               {"failed pillar_failed confirmed yes", "ender"},
	"runner.pillar.show_pillar broken": {"failed pillar_failed confirmed yes", "Rendering SLS 'web1' failed."},
	"state.apply slow_pillar":          {"failed pillar_failed confirmed no", "Pillar timed out after"},

	"state.apply disabled":     {"failed state_disabled confirmed no", `The highstate is disabled on the minion`},
	"state.apply disabled_sls": {"failed state_disabled confirmed no", `no state ran. {"disabled":"baseline"}`},
	"state.apply bare":         {"failed render_failed inferred no", `"file":"top.sls"`},
	"state.top bare":           {"failed render_failed inferred no", `"file":"bare_top.sls"`},
	"saltutil.sync_all bare":   {"failed render_failed inferred no", "a target with no states"},
	"state.show_top bare":      {"failed render_failed confirmed no", "Malformed topfile"},
	"pkg.installed state":      {"failed function_unavailable confirmed no", "it is a state"},

	"cmd.run,cmd.run first_fails":     {"unknown unreadable_result confirmed yes", "more than once"},
	"cmd.run,cmd.run last_fails":      {"failed nonzero_exit confirmed yes", "In cmd.run: The command exited with code 1."},
	"test.ping,test.exception raises": {"failed exception confirmed yes", "Exception: boom."},
	"test.ping,nosuch.fn unknown":     {"failed function_unavailable confirmed yes", "In nosuch.fn: 'nosuch.fn' is not available."},
	"test.ping,cp.cache_file missing": {failsInResult, "In cp.cache_file: "},
}

// resultRecordings joins testdata/results and testdata/system.
func resultRecordings(t *testing.T) map[string]map[string]value.Map {
	all := recordingsIn(t, resultsFolder)
	for release, recorded := range recordingsIn(t, systemFolder) {
		maps.Copy(all[release], recorded)
	}
	return all
}

func TestTheResultsThatRealSaltReturned(t *testing.T) {
	for release, recorded := range resultRecordings(t) {
		for name := range recordedResults {
			if recorded[name] == nil {
				t.Errorf("%s has no recording %q", release, name)
			}
		}
		for name, data := range recorded {
			t.Run(release+"/"+name, func(t *testing.T) {
				c, listed := recordedResults[name]
				if !listed {
					c.want = "succeeded"
				}
				job, facts := returned(data)
				check(t, Judge(job, facts, start), c.want, c.says)
			})
		}
	}
}

func isListed(job *Job) bool {
	return slices.ContainsFunc(failingResults, func(row failingResult) bool { return slices.Contains(row.functions, job.qualifiedFunction()) })
}

func TestEachRowHasARealReturnAndIsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/errors.md")
	must(t, err)
	for release, recorded := range resultRecordings(t) {
		for i, row := range failingResults {
			for _, function := range row.functions {
				shown := false
				for _, data := range recorded {
					job, facts := returned(data)
					clean := facts.Return.Retcode == 0 && facts.Return.Success
					shown = shown || clean && job.qualifiedFunction() == function && row.read(job, facts.Return.Value) != ""
				}
				if !shown {
					t.Errorf("no return of %s on %s has the retcode 0 and fails by row %d", function, release, i)
				}
				if !strings.Contains(string(page), strings.TrimPrefix(function, "runner.")+"`") {
					t.Errorf("the manual does not name %s", function)
				}
			}
		}
	}
}

func TestAFailingResultOfAnotherFunctionIsOnlyData(t *testing.T) {
	for name, data := range resultRecordings(t)["3008.4"] {
		if recordedResults[name].want == failsInResult && data.Str("fun") != "" {
			job, facts := returned(data.With("fun", "test.arg"))
			check(t, Judge(job, facts, start), "succeeded", "")
		}
	}
}

func TestOnlyAnIDThatIsSpelledOutMustHaveAKey(t *testing.T) {
	accepted := resultRecordings(t)["3008.4"]["wheel.key.accept ok"]
	for _, c := range []struct {
		args   []any
		kwargs value.Map
		want   string
	}{
		{args: []any{"new1,nwe2"}, want: failsInResult},
		{kwargs: value.MapOf("match", "nwe2"), want: failsInResult},
		{args: []any{value.MapOf("match", "nwe2")}, want: failsInResult},
		{args: []any{"new1,db[12]"}, want: "succeeded"},
		{args: []any{"match=new1"}, want: "succeeded"},
		{want: "succeeded"},
	} {
		job, facts := returned(accepted)
		job.Args, job.Kwargs = c.args, c.kwargs
		check(t, Judge(job, facts, start), c.want, "")
	}
	job, facts := returned(accepted.With("return", accepted.Map("return").With("minions_denied", []any{"new1"})))
	check(t, Judge(job, facts, start), "succeeded", "")
}

func TestTheTopFileIsBlamedOnlyIfItWasRead(t *testing.T) {
	recorded := resultRecordings(t)["3008.4"]
	for name, arg := range map[string]string{"state.apply bare": "web", "saltutil.sync_all bare": "saltenv=base"} {
		job, facts := returned(recorded[name].With("fun_args", []any{arg}))
		check(t, Judge(job, facts, start), "failed exception inferred unknown", "TypeError")
	}
}

// shapes are results of every kind, none of which holds a state.
var shapes = []any{
	nil, true, false, int64(1), 0.5, "", "done", []any{}, []any{nil}, []any{[]any{}, value.Map{}},
	value.MapOf("name", int64(1), "result", "False", "error", []any{}, "_errors", "x", "minions", value.Map{}),
	value.MapOf("a_|-b_|-c_|-d", "text"), value.MapOf("a_|-b_|-c_|-d", value.Map{}), value.MapOf("data", value.MapOf("master", nil)),
}

func TestAStateReturnThatCannotBeReadIsNoSuccess(t *testing.T) {
	for _, function := range []string{"state.apply", "state.single", "runner.state.orchestrate"} {
		for _, result := range shapes {
			job, facts := returned(value.MapOf("fun", function, "return", result))
			check(t, Judge(job, facts, start), "unknown unreadable_result confirmed unknown", "nothing shows that they ran")
		}
	}
	job, facts := returned(recordings(t)["3008.4"]["bad_render"].With("retcode", int64(0)).With("success", true))
	check(t, Judge(job, facts, start), "failed render_failed confirmed no", "bad_render")
	job, facts = returned(value.MapOf("fun", "state.apply", "return", trimmedText))
	check(t, Judge(job, facts, start), "succeeded +result_trimmed", "")
}

func TestAResultOfAnyShapeGetsAVerdict(t *testing.T) {
	for _, data := range resultRecordings(t)["3008.4"] {
		for _, shape := range shapes {
			for _, field := range []string{"return", "retcode", "fun_args"} {
				job, facts := returned(data.With(field, shape))
				checkSound(t, Judge(job, facts, start))
			}
		}
	}
}

func TestCallsThatAreKeptInOrderAreEachRead(t *testing.T) {
	for want, retcodes := range map[string][]any{
		"succeeded":                               {int64(0), int64(0)},
		"failed nonzero_exit confirmed yes":       {int64(1), int64(0)},
		"unknown unreadable_result confirmed yes": {int64(0)},
	} {
		job, facts := returned(value.MapOf("fun", "cmd.run,cmd.run", "return", []any{"", ""}, "retcode", retcodes))
		check(t, Judge(job, facts, start), want, "")
	}
}
