package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltgate/e2e/harness"
)

// A machine is a throwaway container that has booted systemd. It starts as a copy-on-write
// view of this machine's root, with a network of its own, so nothing done in it shows here.
type machine struct {
	init string // the pid of its systemd
}

// bootScript runs in a mount namespace of its own, which takes the overlay with it.
const bootScript = `set -e
scratch=$1 groups=$2; shift 2
for group in $groups; do echo $$ >"$group/cgroup.procs"; done
mount -t tmpfs tmpfs "$scratch"
cd "$scratch"
mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
# So that this machine's own services, and its own Salt, stay out of it.
chroot root sh -c 'rm -rf /etc/systemd/system/* /etc/salt /etc/saltgate /var/cache/salt /var/lib/saltgate /srv/salt'
exec systemd-nspawn --directory "$scratch/root" --machine "saltgate-$$" --hostname localhost --register=no --keep-unit \
	--private-network --link-journal=no --resolv-conf=off --timezone=off --console=passive "$@" --boot systemd.unit=sysinit.target
`

// boot starts a machine that ends with the test. It can read the given folders of this one.
func boot(t *testing.T, folders ...string) *machine {
	if os.Getenv("SALTGATE_TEST_INSTALL") != "1" {
		t.Skip("boots a container, which needs root; set SALTGATE_TEST_INSTALL=1")
	}
	if os.Geteuid() != 0 {
		t.Fatal("SALTGATE_TEST_INSTALL=1 needs root")
	}
	need(t, "systemd-nspawn", "unshare", "nsenter", "curl", "/usr/sbin/nats-server")
	args := []string{"--mount", "sh", "-c", bootScript, "sh", t.TempDir(), strings.Join(newControlGroups(t), " ")}
	for _, folder := range folders {
		args = append(args, "--bind-ro", folder)
	}
	var said strings.Builder
	container := exec.Command("unshare", args...)
	container.Stdout, container.Stderr = &said, &said
	container.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setsid: true}
	container.WaitDelay = time.Second
	harness.Must(t, container.Start())
	exited := make(chan struct{})
	go func() { _ = container.Wait(); close(exited) }()

	m := &machine{}
	t.Cleanup(func() {
		// The kernel ends all of a container's processes with its first.
		var pid int
		if _, err := fmt.Sscan(m.init, &pid); err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
			_ = container.Process.Signal(syscall.SIGTERM)
		}
		<-exited
	})
	harness.Eventually(t, "the container has booted", func() bool {
		select {
		case <-exited:
			m.init = ""
			t.Fatalf("the container exited:\n%s", &said)
		default:
		}
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", container.Process.Pid))
		for pid := range strings.FieldsSeq(string(children)) {
			// Only by then is it in the container's root, and safe to follow.
			if name, _ := os.ReadFile("/proc/" + pid + "/comm"); string(name) == "systemd\n" {
				m.init = pid
				_, err := m.try(t, "systemctl is-active sysinit.target")
				return err == nil
			}
		}
		return false
	})
	return m
}

// newControlGroups makes a group below our own, in each hierarchy that systemd manages.
func newControlGroups(t *testing.T) (groups []string) {
	roots := map[string][]string{"name=systemd": {"/sys/fs/cgroup/systemd"}, "": {"/sys/fs/cgroup/unified", "/sys/fs/cgroup"}}
	for line := range strings.Lines(load(t, "/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, root := range roots[fields[1]] {
			if _, err := os.Stat(filepath.Join(root, "cgroup.procs")); err != nil {
				continue
			}
			// One name for all, as systemd copies a path from one hierarchy to the other.
			group := filepath.Join(root, fields[2], fmt.Sprint("saltgate-test-", os.Getpid()))
			harness.Must(t, os.Mkdir(group, 0o755))
			t.Cleanup(func() { harness.Eventually(t, group+" is removed", func() bool { return removeGroup(group) == nil }) })
			groups = append(groups, group)
		}
	}
	return groups
}

func removeGroup(group string) error {
	var folders []string
	err := filepath.WalkDir(group, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, folder := range slices.Backward(folders) {
		err = errors.Join(err, os.Remove(folder))
	}
	return err
}

// try runs a shell script as the machine's root, in /. args are its $1 and so on.
func (m *machine) try(t *testing.T, script string, args ...string) (string, error) {
	enter := []string{
		"--target", m.init, "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd",
		"env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8",
		"timeout", fmt.Sprint(3 * harness.Timeout.Seconds()), "sh", "-ec", script, "sh",
	}
	return try(t, "nsenter", append(enter, args...)...)
}

// run is [machine.try] for a script that must succeed.
func (m *machine) run(t *testing.T, script string, args ...string) string {
	t.Helper()
	said, err := m.try(t, script, args...)
	if err != nil {
		journal, _ := m.try(t, "journalctl --no-pager --lines 30 --unit 'salt*'")
		t.Fatalf("%s\n%v\n%s\n\n%s", script, err, said, journal)
	}
	return said
}

// want runs a script that must print exactly the text.
func (m *machine) want(t *testing.T, text, script string, args ...string) {
	t.Helper()
	if said := m.run(t, script, args...); said != text {
		t.Errorf("%s\ngot %q, want %q", script, said, text)
	}
}
