package peers

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"saltgate/internal/config"
)

func gateway(address string, sensitive ...string) Gateway {
	cfg := config.Default()
	cfg.Listen, cfg.Data, cfg.Jobs.SensitiveFunctions = address, "/data of "+address, sensitive
	return Gateway{Address: address, Sensitive: sensitive, Digests: cfg.SharedDigests()}
}

// passSeconds has the followers greet the leader, and all tick.
func passSeconds(seconds int, leader *Table, followers ...*Table) {
	for range seconds {
		for _, follower := range followers {
			leader.Learn(follower.All())
			follower.Learn(leader.All())
			follower.Tick()
		}
		leader.Tick()
	}
}

func TestOneGatewaysRulesHoldOnAllUntilItHasStopped(t *testing.T) {
	var log strings.Builder
	quiet := slog.New(slog.DiscardHandler)
	leader, other := New(gateway("a"), slog.New(slog.NewTextHandler(&log, nil))), New(gateway("b"), quiet)
	strict := New(gateway("c", "vault.*"), quiet)
	want := func(when, functions string) {
		t.Helper()
		if got := fmt.Sprint(leader.SensitiveFunctions(), other.SensitiveFunctions()); got != functions+" "+functions {
			t.Errorf("%s, the others have %s", when, got)
		}
	}
	passSeconds(100, leader, other, strict)
	want("while it runs", "[vault.*]")
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "gateway=c keys=jobs.sensitive_functions\n") {
		t.Errorf("the log is:\n%s", &log)
	}
	passSeconds(forgetAfter-2, leader, other)
	want("while it may be restarting", "[vault.*]")
	passSeconds(3, leader, other)
	want("after that", "[]")

	passSeconds(10, leader, other, strict, New(gateway("c"), quiet))
	want("beside another with its address", "[vault.*]")
	passSeconds(replaceAfter+2, leader, other, New(gateway("c"), quiet))
	want("after a restart without the setting", "[]")
}
