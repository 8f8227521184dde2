package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/value"
)

// metric returns the series of a metric that are not 0, as "labels=value". A histogram gives its sum.
func (w *world) metric(name string) string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(w.Service.Metrics())
	families, err := registry.Gather()
	must(w.t, err)
	var all []string
	for _, family := range families {
		for _, series := range family.GetMetric() {
			var labels []string
			for _, label := range series.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			v := series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum()
			if family.GetName() == "saltgate_"+name && v != 0 {
				all = append(all, fmt.Sprintf("%s=%v", strings.Join(labels, ","), v))
			}
		}
	}
	return strings.Join(all, " ")
}

func TestAJobIsCountedOnceByItsCauses(t *testing.T) {
	scenario(t, func(w *world) {
		w.stage(func(m *master) { m.offline = []string{"web*"} })
		job := w.submit(ops, sleepOnAll)
		w.returns(job, "db1", true, 0)
		w.pass(1)
		w.equal(w.metric("jobs_open"), "=1")
		w.pass(9.1)
		w.returns(job, "web1", true, 0)
		w.submit(ops, `{"target": "none", "function": "test.ping"}`)
		w.returns(w.foreign("db1", "test.ping"), "db1", true, 0)
		w.pass(1)
		for name, want := range map[string]string{
			"jobs_open":            "",
			"jobs_ended_total":     "api,failed=2 master,succeeded=1",
			"minions_ended_total":  "failed=2 succeeded=2",
			"job_causes_total":     "no_minions_matched=1 unreachable=1",
			"minion_causes_total":  "unreachable=2",
			"job_duration_seconds": "local=10",
			"probes_total":         fmt.Sprint("liveness=", len(w.master.published("saltutil.running"))),
		} {
			w.equal(name+" "+w.metric(name), name+" "+want)
		}
	})
}

func TestLagCountsFromTheMastersStampUntilStreamsHaveTheEvent(t *testing.T) {
	scenario(t, func(w *world) {
		fire := func(age time.Duration, zone string) {
			w.fire("deploy/done", value.MapOf("_stamp", time.Now().UTC().Add(-age).Format("2006-01-02T15:04:05.000000")+zone))
		}
		fire(2*time.Second, "")
		fire(500*time.Millisecond, "+00:00")
		fire(-time.Hour, "")
		w.fire("deploy/done", value.MapOf("_stamp", "soon"))
		w.equal(w.metric("bus_lag_seconds"), "=2.5")
		w.disconnect()
		w.equal(w.metric("gaps_total"), "bus_lost=1")
	})
}
