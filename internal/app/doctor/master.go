package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"saltgate/internal/base/value"
	"saltgate/internal/features/reactor"
	"saltgate/internal/salt"
)

const thenRestart = " in the master's config, and restart the master."

func checkEauth(master *salt.Config) Result {
	if len(master.ExternalAuth) == 0 {
		return failed(Eauth, "external_auth is not set, so nobody can log in",
			"Add, for example, external_auth: {pam: {deploy: ['test.*']}}"+thenRestart)
	}
	var backends []string
	anyRules := master.Raw.Str("eauth_acl_module") != ""
	for _, backend := range master.ExternalAuth {
		backends = append(backends, backend.Key)
		rules, _ := backend.Value.(value.Map)
		// Keys that start with ^ are a backend's options. Two backends bring their own rules.
		anyRules = anyRules || backend.Key == "rest" || backend.Key == "django" ||
			slices.ContainsFunc(rules, func(rule value.Entry) bool { return !strings.HasPrefix(rule.Key, "^") })
	}
	switch {
	case slices.Contains(backends, "auto"):
		return warning(Eauth, `the backend "auto" accepts any password`, "Remove it from external_auth"+thenRestart)
	case !anyRules:
		return warning(Eauth, "external_auth gives no user any rights", "List users or groups under their backend"+thenRestart)
	}
	return ok(Eauth, "%s", strings.Join(backends, ", "))
}

func checkClients(master *salt.Config) Result {
	var on, off []string
	for _, client := range []string{"local", "runner", "wheel"} {
		if slices.Contains(master.NetapiClients, client) || slices.Contains(master.NetapiClients, client+"_async") {
			on = append(on, client)
		} else {
			off = append(off, client)
		}
	}
	switch {
	case len(on) == 0:
		return failed(Clients, "no client is enabled, so every job is refused", "Set netapi_enable_clients: [local, runner, wheel]"+thenRestart)
	case len(off) > 0:
		return warning(Clients, "jobs are refused for "+strings.Join(off, " and "),
			"If that is not meant, extend netapi_enable_clients"+thenRestart)
	}
	return ok(Clients, "%s", strings.Join(on, ", "))
}

func checkJobCache(master *salt.Config) Result {
	switch {
	case master.ExtJobCache != "":
		return ok(JobCache, "%s", master.ExtJobCache)
	case master.JobCache:
		return ok(JobCache, "%s", master.MasterJobCache)
	}
	return warning(JobCache, "off, so a return that comes while Saltgate is down is lost, and its outcome unknown",
		"Set job_cache: true"+thenRestart)
}

func checkReactor(master *salt.Config) Result {
	state := reactor.Inspect(master)
	finding := fmt.Sprintf("%s, %d rules. %s", state.Mode, len(state.Rules), state.Reason)
	switch state.Mode {
	case reactor.Stock:
		return warning(Reactor, finding,
			"For exact links and typed errors, run saltgate companion write --reactor /srv/saltgate, "+
				"add /srv/saltgate/_engines to the master's engines_dirs, and restart the master.")
	case reactor.Fallback:
		return warning(Reactor, finding,
			"Rules still run, but links are inferred. Upgrade Saltgate, write the engine again, and restart the master.")
	}
	return ok(Reactor, "%s", finding)
}

func checkMasterKey(master *salt.Config) Result {
	key, err := os.ReadFile(master.KeyFile())
	switch {
	case errors.Is(err, fs.ErrPermission):
		return failed(MasterKey, err, runAsMaster(master))
	case err != nil:
		return failed(MasterKey, err,
			"The master writes this file as it starts. Start it, or check that --salt-config names the config that it runs with.")
	case len(key) == 0:
		return failed(MasterKey, master.KeyFile()+" is empty", "Stop the master, remove the file, and start the master.")
	}
	return ok(MasterKey, "%s, read as %s", master.KeyFile(), ownUser())
}

func runAsMaster(master *salt.Config) string {
	return fmt.Sprintf("Saltgate runs as %s. Run it as the master's user: sudo -u %s saltgate ...", ownUser(), master.User)
}
