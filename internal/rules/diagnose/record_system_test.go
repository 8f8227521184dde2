package diagnose

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var throwaway = flag.Bool("throwaway", false, "this is a container whose users and packages may be changed")

const systemFolder = "testdata/system"

// TestRecordSystem rewrites testdata/system. Its calls change users, groups and packages, so it runs only
// in a throwaway container whose root is an overlay:
//
//	go test ./internal/rules/diagnose -run TestRecordSystem -record 3008.4 -throwaway
func TestRecordSystem(t *testing.T) {
	mounts, _ := os.ReadFile("/proc/mounts")
	if !*throwaway || !strings.Contains(string(mounts), " / overlay ") {
		t.Skip("it runs only with -throwaway, on an overlay")
	}
	r := startRecorder(t, nil)
	r.call("group.add ok", "crew")
	r.call("group.chgid text", "crew", "4242") // false, though it works: so chgid has no row
	r.call("group.adduser no_user", "crew", "nosuch")
	r.call("group.deluser absent", "crew", "nosuch")
	r.call("user.add ok", "ada")
	r.call("user.add no_group", "bob", "gid=nosuch")
	r.call("user.chgroups no_group", "ada", "nosuch")
	r.call("user.chuid taken", "ada", 0)
	r.call("shadow.set_password ok", "ada", "x")
	r.call("shadow.set_password no_user", "nosuch", "x")
	for _, function := range []string{"shadow.lock_password", "shadow.unlock_password"} {
		r.call(function+" ok", "ada")
		r.call(function+" again", "ada")
		r.call(function+" no_user", "nosuch")
	}
	r.call("pkg.unhold unknown", "nosuch")
	r.call("pkg.install unknown", "nosuch", "refresh=False")
	r.call("pkg.remove absent", "nosuch")
	r.call("pkg.add_repo_key missing", "salt://nosuch.gpg")
	r.call("service.start unknown", "nosuch")
	r.call("service.status unknown", "nosuch")
	r.call("git.clone missing", "/var/tmp/clone", "/nosuch.git")
	r.call("archive.tar missing", "xf", "/nosuch.tar")
	r.save(systemFolder)
}
