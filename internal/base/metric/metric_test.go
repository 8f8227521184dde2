package metric_test

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"saltgate/internal/base/metric"
)

func TestEverySeriesStartsAtZeroAndNoneCanBeMinted(t *testing.T) {
	var set metric.Set
	counts := set.Counters("things_total", "Things.", metric.By("colour", "red", "blue"), metric.By("size", "big"))
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(set)
	counts.With("red", "big").Inc()
	for i := range 100 {
		counts.With(fmt.Sprint("\xff", i), "big").Inc()
	}
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := families[0].GetName()
	for _, series := range families[0].GetMetric() {
		got += fmt.Sprintf(" %s=%v", series.GetLabel()[0].GetValue(), series.GetCounter().GetValue())
	}
	if want := "saltgate_things_total blue=0 other=100 red=1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
