package saltapi_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"saltgate/e2e/harness"
)

func pepper(t *testing.T, s *stage) {
	dir, err := s.lab.Package(t.Context(), "salt-pepper", "0.7.6")
	harness.Must(t, err)
	setuptools, err := s.lab.Package(t.Context(), "setuptools", "65.5.1") // for pkg_resources, which later ones lack
	harness.Must(t, err)
	home := t.TempDir()
	run := func(t *testing.T, password, args string) (string, error) {
		s.turns <- struct{}{}
		defer func() { <-s.turns }()
		// -S hides Salt, which pepper would take seconds to import, only to print with it.
		cmd := s.lab.Python(t.Context(), append([]string{
			"-S", filepath.Join(dir, "bin", "pepper"), "-u", s.ours.url, "-a", "file", "--non-interactive",
			"--username", admin.Name, "--password", password,
		}, strings.Fields(args)...)...)
		cmd.Env = append(cmd.Env, "PYTHONPATH="+dir+":"+setuptools, "HOME="+home, "no_proxy=*")
		output, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(output)), ""), err
	}
	expect := func(t *testing.T, password, args, want string) {
		if output, err := run(t, password, args); err != nil || !strings.Contains(output, want) {
			t.Errorf("pepper %s: %v, want %s in %.1000s", args, err, want, output)
		}
	}
	// The pillar was written after the minions had started.
	expect(t, admin.Password, "web1 saltutil.refresh_pillar wait=true", `"ret":true`)

	const pong = `"ret":true,"retcode":0`
	var all sync.WaitGroup
	defer all.Wait()
	for args, want := range map[string]string{
		"web1 test.ping":                                pong,
		"-E w.b2 test.ping":                             pong,
		"-L web1,none test.ping":                        pong,
		"-G id:web2 test.ping":                          pong,
		"--grain-pcre id:w.b1 test.ping":                pong,
		"-I site:north test.ping":                       pong,
		"--pillar-pcre site:n.rth test.ping":            pong,
		"-C L@web2 test.ping":                           pong,
		"-R %web test.ping":                             `{"return":[{}]}`, // the lab has no range server
		"-N front test.ping":                            pong,
		"web2 test.arg_clean a n=1":                     `"ret":{"args":["a"],"kwargs":{"n":1}}`,
		"--client local_async web1 test.true":           `"minions":["web1"]`,
		"--batch 1 web2 test.true":                      `{"return":[{"web2":true}]}`,
		"--client local_subset web2 test.true":          pong,
		"--client runner test.arg a n=1":                `"return":{"args":["a"],"kwargs":{"n":1}}`,
		"--client runner_async test.arg":                `"tag":"salt/run/`,
		"--client wheel key.name_match match=web1":      `"return":{"minions":["web1"]}`,
		"--client wheel_async key.name_match match=web": `"tag":"salt/wheel/`,
		"--run-uri web1 test.ping":                      pong,
		"--fail-if-incomplete web2 test.echo polled":    `"web2":"polled"`,
	} {
		all.Go(func() { t.Run(args, func(t *testing.T) { expect(t, admin.Password, args, want) }) })
	}
	// With -T the second call uses the token of the first, so its password does not matter.
	expect(t, admin.Password, "-T nobody test.ping", `{"return":[{}]}`)
	expect(t, "wrong", "-T web1 test.ping", pong)
	if output, err := run(t, "wrong", "web1 test.ping"); err == nil || !strings.Contains(output, "Authenticationdenied") {
		t.Errorf("with a wrong password: %v, %s", err, output)
	}
}
