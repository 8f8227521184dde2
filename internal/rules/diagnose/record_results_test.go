package diagnose

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"saltgate/internal/base/value"
	"saltgate/internal/salt"
)

const resultsFolder = "testdata/results"

// TestRecordResults rewrites testdata/results: go test ./internal/rules/diagnose -run TestRecordResults -record 3008.4
// Every call changes only the lab's own folder.
func TestRecordResults(t *testing.T) {
	r := startRecorder(t, map[string]string{
		"data/a.txt": "a\n", "data/empty.txt": "", "data/no_keys": "# none\n",
		"bare_top.sls": "base:\n  '*':\n",
	})
	r.recordFiles()
	r.recordHTTP()
	r.recordMinionData()
	r.recordMaster()
	r.recordSeveral()
	r.recordStateRuns()
	r.recordPillars()
	r.recordRejections()
	r.save(resultsFolder)
}

// call records a function under the name "FUNCTION CASE". Keywords go as on the command line.
func (r *recorder) call(name string, args ...any) {
	function, _, _ := strings.Cut(name, " ")
	r.keep(name, r.run(function, args...))
}

func (r *recorder) runner(name string, args ...any) {
	function, _, _ := strings.Cut(name, " ")
	jid, err := r.master.Runner(r.t.Context(), salt.Call{Function: strings.TrimPrefix(function, "runner."), Args: args})
	must(r.t, err)
	r.keep(name, r.await(jid))
}

func (r *recorder) wheel(name string, args ...any) {
	function, _, _ := strings.Cut(name, " ")
	result, err := r.master.Wheel(r.t.Context(), salt.Call{Function: strings.TrimPrefix(function, "wheel."), Args: args})
	must(r.t, err)
	r.keep(name, value.MapOf("fun", function, "fun_args", args, "return", result.Return, "success", result.Success))
}

func (r *recorder) recordFiles() {
	const there, missing, empty = "salt://data/a.txt", "salt://nosuch", "salt://data/empty.txt"
	dir := filepath.Join(r.lab.Dir(), "scratch")
	must(r.t, os.Mkdir(dir, 0o755))
	file, nowhere := dir+"/a", dir+"/nosuch/a"
	for _, function := range []string{"cp.get_file", "cp.get_template", "cp.get_url"} {
		r.call(function+" ok", there, file)
		r.call(function+" missing", missing, file)
		r.call(function+" no_folder", there, nowhere)
	}
	r.call("cp.get_url empty", empty, nil)
	r.call("cp.get_file_str empty", empty)
	for _, function := range []string{"cp.get_file_str", "cp.cache_file"} {
		r.call(function+" ok", there)
		r.call(function+" missing", missing)
	}
	r.call("cp.cache_files ok", []any{there, empty})
	r.call("cp.cache_files missing", []any{there, missing})
	r.call("cp.cache_dir filtered", "salt://data", "include_pat=*.nosuch")
	r.call("cp.recv ok", value.MapOf("a", "a\n"), file)
	r.call("cp.recv unwritten", value.MapOf("a", "a\n"), nowhere)
	r.call("cp.recv no_folder", value.MapOf("b", "b\n"), nowhere)
	r.call("cp.push refused", file)
	r.call("cp.push_dir filtered", dir, "glob=*.nosuch")

	r.call("file.chown ok", file, "", "")
	r.call("file.chown no_user", file, "nosuch-user", "nosuch-group")
	r.call("file.chown missing", nowhere, "", "")
	r.call("file.chgrp no_group", file, "nosuch-group")
	r.call("file.set_mode ok", file, "0640")
	r.call("file.set_mode bad", file, "rwx")
	r.call("file.get_sum ok", file)
	r.call("file.get_sum missing", nowhere)
	r.call("file.find ok", dir, "name=nosuch")
	r.call("file.find bad", dir, "size=large")
	r.call("file.remove absent", nowhere)
	r.call("file.replace unchanged", file, "nosuch", "x")

	const key = "AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
	me, err := user.Current()
	must(r.t, err)
	keys, hosts := "config="+dir+"/authorized_keys", "config="+dir+"/known_hosts"
	r.call("ssh.set_auth_key ok", me.Username, key, "enc=ssh-ed25519", keys)
	r.call("ssh.set_auth_key unchanged", me.Username, key, "enc=ssh-ed25519", keys)
	r.call("ssh.set_auth_key no_user", "nosuch-user", key, keys)
	r.call("ssh.set_auth_key spaces", me.Username, "ssh-ed25519 "+key, keys)
	r.call("ssh.set_auth_key bad", me.Username, "x", keys)
	r.call("ssh.set_auth_key_from_file no_keys", me.Username, "salt://data/no_keys", keys)
	r.call("ssh.set_known_host no_name", hosts)
}

func (r *recorder) recordHTTP() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/down" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write([]byte(`{"error": "only data"}`))
	}))
	r.call("http.query ok", server.URL, "decode=True", "decode_type=json")
	r.call("http.query 503", server.URL+"/down")
	r.call("http.query tolerated", server.URL+"/down", "raise_error=False", "status=True")
	r.runner("runner.http.query ok", server.URL)
	r.runner("runner.http.query 503", server.URL+"/down")
	server.Close()
	r.call("http.query dead", server.URL)
}

func (r *recorder) recordMinionData() {
	r.call("grains.append ok", "roles", "web")
	r.call("grains.append again", "roles", "web")
	r.call("grains.append no_list", "os", "web")
	r.call("grains.remove absent", "roles", "db")
	r.call("grains.remove no_list", "os", "web")
	r.call("grains.set refused", "roles", "web")
	r.call("mine.send ok", "test.ping")
	r.call("mine.send unknown", "nosuch.fn")
	r.call("mine.update nothing")
	r.call("schedule.delete absent", "nosuch")
	r.call("schedule.add dry", "nightly", "function=test.ping", "hours=24", "test=True")
	r.call("saltutil.kill_job absent", "20200101000000000000")
	r.call("pkg.installed state", "nginx")
}

func (r *recorder) recordMaster() {
	for _, id := range []string{"new1", "new2"} {
		must(r.t, r.lab.AddPendingKey(id))
	}
	r.wheel("wheel.key.accept ok", "new1")
	r.wheel("wheel.key.accept again", "new1")
	r.wheel("wheel.key.accept mistyped", "nwe1")
	r.wheel("wheel.key.accept glob", "nosuch*")
	r.wheel("wheel.key.gen_accept exists", "new1")
	for _, function := range []string{"wheel.file_roots.write", "wheel.pillar_roots.write"} {
		r.wheel(function+" ok", "a: 1", "written.sls")
		r.wheel(function+" no_env", "a: 1", "written.sls", "nosuch")
	}
	r.runner("runner.salt.cmd ok", "test.false")
	r.runner("runner.salt.cmd unknown", "nosuch.fn")
}

// recordRejections comes last, since a rejection makes the master change its session key.
func (r *recorder) recordRejections() {
	r.wheel("wheel.key.reject ok", "new2")
	r.wheel("wheel.key.reject mistyped", "nwe2")
	r.wheel("wheel.key.reject accepted", "new1")
	r.wheel("wheel.key.accept rejected", "new2")
	r.wheel("wheel.key.delete absent", "nosuch")
}

func (r *recorder) recordSeveral() {
	several := func(name string, args ...any) {
		functions, _, _ := strings.Cut(name, " ")
		published, err := r.master.Publish(r.t.Context(), salt.Publication{Target: "web1", Function: functions, Several: true, Args: args})
		must(r.t, err)
		r.keep(name, r.await(published.JID))
	}
	several("cmd.run,cmd.run first_fails", []any{"false"}, []any{"true"})
	several("cmd.run,cmd.run last_fails", []any{"true"}, []any{"false"})
	several("test.ping,test.exception raises", []any{}, []any{"boom"})
	several("test.ping,nosuch.fn unknown", []any{}, []any{})
	several("test.ping,cp.cache_file missing", []any{}, []any{"salt://nosuch"})
	several("test.ping,test.false ok", []any{}, []any{})
}

func (r *recorder) recordStateRuns() {
	r.call("state.run_request nothing")
	r.call("state.show_top ok")
	r.run("state.disable", "highstate,baseline")
	r.call("state.apply disabled")
	r.call("state.apply disabled_sls", "baseline")
	r.run("state.enable", "highstate,baseline")

	r.call("state.top bare", "bare_top.sls")
	top, err := os.ReadFile(filepath.Join(r.lab.FileRoot(), "top.sls"))
	must(r.t, err)
	must(r.t, r.lab.WriteFile("top.sls", "base:\n  '*':\n    - baseline\n  'db*':\n"))
	for _, function := range []string{"state.apply", "state.show_top", "saltutil.sync_all"} {
		r.call(function + " bare")
	}
	must(r.t, r.lab.WriteFile("top.sls", string(top)))
}

func (r *recorder) recordPillars() {
	r.call("pillar.items ok")
	r.runner("runner.pillar.show_pillar ok", "web1")
	must(r.t, r.lab.WritePillar("web1.sls", "{{ nosuch.value }}"))
	r.call("pillar.items broken")
	r.call("pillar.data broken")
	r.runner("runner.pillar.show_pillar broken", "web1")

	must(r.t, r.lab.AddMinion(r.t.Context(), "slow1", map[string]any{"request_channel_timeout": 8, "request_channel_tries": 1}))
	must(r.t, r.lab.WritePillar("slow1.sls", "{% do salt['test.sleep'](12) %}"))
	published, err := r.master.Publish(r.t.Context(), salt.Publication{Target: "slow1", Function: "state.apply", Args: []any{"baseline"}})
	must(r.t, err)
	r.keep("state.apply slow_pillar", r.await(published.JID))
}
