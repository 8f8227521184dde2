// Package core tests the gateway as its users meet it, on stock minions.
package core

import (
	"errors"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/lab"
)

func TestMain(m *testing.M) { harness.Main(m) }

// stack is a lab with a gateway, which several tests share.
type stack struct {
	lab     *lab.Lab
	gateway *harness.Gateway
	admin   *harness.Client
}

func start(t *testing.T, options lab.Options) *stack {
	harness.Binary(t)
	options.Reactor = true // for its orchestrations
	options.MasterConfig["state_events"], options.MasterConfig["reactor"] = nil, nil
	l := harness.StartLab(t, options)
	harness.Must(t, errors.Join(l.AddOfflineMinion("offline1"), l.AddPendingKey("pending1")))
	gateway := harness.StartGateway(t, l, "")
	return &stack{l, gateway, gateway.Login(t, harness.Admin)}
}

var nodegroups = map[string]any{"front": "L@web1,web2"}

type suite map[string]func(*testing.T, *stack)

// A minion runs one state run at a time, so each test that needs one has a minion of its own.
func TestSalt3008(t *testing.T) {
	s := start(t, lab.Options{
		Version: lab.Salt3008, Minions: []string{"web1", "web2", "db1", "app1", "frail1", "dark1"},
		MasterConfig: map[string]any{"nodegroups": nodegroups},
	})
	harness.Together(t, "faults", s, suite{
		"state errors":           testStateErrors,
		"lost results":           testLostResults,
		"deaths":                 testDeaths,
		"hangs":                  testHangs,
		"stopped process":        testStoppedProcess,
		"stuck, busy and queued": testStuckBusyAndQueued,
		"killed by another job":  testKilledByAnother,
		"minion restarts":        testMinionRestarts,
		"silent minions":         testSilentMinions,
		"blackout":               testBlackout,
		"quiet job":              testQuietJobIsOnlyWarnedOf,
		"cancel":                 testCancel,
	})
	harness.Together(t, "use", s, suite{
		"returned errors": testReturnedErrors,
		"healthy jobs":    testHealthyJobs,
		"progress":        testProgress,
		"runners":         testRunnersAndWheels,
		"runner ends":     testRunnerEnds,
		"outside jobs":    testOutsideJobs,
		"idempotency":     testIdempotency,
		"fleet":           testFleet,
		"WebSocket":       testWebSocket,
		"probes off":      testProbesOff,
	})
	// These watch the whole bus or stop the gateway, so each runs alone.
	t.Run("orchestrations", func(t *testing.T) { testOrchestrations(t, s) })
	t.Run("rights", func(t *testing.T) { testRights(t, s) })
	t.Run("secrets", func(t *testing.T) { testSecrets(t, s) })
	t.Run("resume", func(t *testing.T) { testResume(t, s) })
	t.Run("gateway killed", func(t *testing.T) { testGatewayKilled(t, s) })
	t.Run("master restarts", func(t *testing.T) { testMasterRestarts(t, s) })
}

// The older releases differ in their wire, their texts and their probes' answers. The
// lab of 3007 also has the other transport, and no job cache.
func TestOlderReleases(t *testing.T) {
	for _, options := range []lab.Options{
		{Version: lab.Salt3006, MasterConfig: map[string]any{"nodegroups": nodegroups}},
		{Version: lab.Salt3007, Transport: "tcp", IPCMode: "tcp", MasterConfig: map[string]any{"nodegroups": nodegroups, "job_cache": false}},
	} {
		t.Run(options.Version, func(t *testing.T) {
			options.Minions = []string{"web1", "web2", "db1"}
			s := start(t, options)
			tests := suite{
				"state errors":          testStateErrors,
				"lost results":          testLostResults,
				"stopped process":       testStoppedProcess,
				"killed by another job": testKilledByAnother,
				"silent minions":        testSilentMinions,
				"cancel":                testCancel,
				"progress":              testProgress,
			}
			if options.Version == lab.Salt3007 {
				tests["no job cache"] = testNoJobCache
			}
			harness.Together(t, "faults", s, tests)
			tests = suite{"returned errors": testReturnedErrors, "runners": testRunnersAndWheels}
			if options.Version == lab.Salt3006 {
				tests["orchestrations"], tests["runner ends"] = testOrchestrations, testRunnerEnds
			}
			harness.Together(t, "use", s, tests)
		})
	}
}
