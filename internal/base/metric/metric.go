// Package metric makes Prometheus metrics whose labels are closed sets.
//
// /metrics needs no login, so a label must tell nothing and must not grow. Every series
// exists from the start, which lets increase() see its first count, and a value from
// outside the set is counted as "other".
package metric

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	prefix = "saltgate_"
	other  = "other"
)

// Label is a label's name, and all of its values.
type Label struct {
	Name   string
	Values []string
}

// By returns a label.
func By[T ~string](name string, values ...T) Label {
	label := Label{Name: name}
	for _, v := range values {
		label.Values = append(label.Values, string(v))
	}
	return label
}

// Family has a metric for each combination of its labels' values.
type Family[T any] struct {
	labels []Label
	series func(values ...string) T
}

// With returns the metric for one value of each label.
func (f Family[T]) With(values ...string) T {
	known := slices.Clone(values)
	for i, v := range known {
		if !slices.Contains(f.labels[i].Values, v) {
			known[i] = other
		}
	}
	return f.series(known...)
}

func newFamily[T any](labels []Label, series func(...string) T) Family[T] {
	var create func(values []string)
	create = func(values []string) {
		if len(values) == len(labels) {
			series(values...)
			return
		}
		for _, v := range labels[len(values)].Values {
			create(append(slices.Clip(values), v))
		}
	}
	create(nil)
	return Family[T]{labels, series}
}

func names(labels []Label) (all []string) {
	for _, label := range labels {
		all = append(all, label.Name)
	}
	return all
}

// Set is the metrics of one part of the gateway, as one [prometheus.Collector]. Its methods
// take names without the prefix saltgate_, and must all be called before it is registered.
type Set []prometheus.Collector

// Describe implements [prometheus.Collector].
func (s Set) Describe(out chan<- *prometheus.Desc) {
	for _, c := range s {
		c.Describe(out)
	}
}

// Collect implements [prometheus.Collector].
func (s Set) Collect(out chan<- prometheus.Metric) {
	for _, c := range s {
		c.Collect(out)
	}
}

// Counter adds a counter.
func (s *Set) Counter(name, help string) prometheus.Counter { return s.Counters(name, help).With() }

// Counters adds a counter with labels.
func (s *Set) Counters(name, help string, labels ...Label) Family[prometheus.Counter] {
	vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, names(labels))
	*s = append(*s, vector)
	return newFamily(labels, vector.WithLabelValues)
}

// Gauge adds a gauge.
func (s *Set) Gauge(name, help string) prometheus.Gauge { return s.Gauges(name, help).With() }

// Gauges adds a gauge with labels.
func (s *Set) Gauges(name, help string, labels ...Label) Family[prometheus.Gauge] {
	vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, names(labels))
	*s = append(*s, vector)
	return newFamily(labels, vector.WithLabelValues)
}

// The buckets of histograms, in seconds.
var (
	Quick = []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}
	Slow  = []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600}
)

// Histograms adds a histogram with any number of labels.
func (s *Set) Histograms(name, help string, buckets []float64, labels ...Label) Family[prometheus.Observer] {
	vector := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, names(labels))
	*s = append(*s, vector)
	return newFamily(labels, vector.WithLabelValues)
}

// Read adds a metric that is kept elsewhere. read is called at each scrape, and must not block.
func (s *Set) Read(kind prometheus.ValueType, name, help string, read func() float64) {
	description := prometheus.NewDesc(prefix+name, help, nil, nil)
	*s = append(*s, prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		out <- prometheus.MustNewConstMetric(description, kind, read())
	}))
}

// ReadEach is [Set.Read] for each value of a label.
func (s *Set) ReadEach(kind prometheus.ValueType, name, help string, label Label, read func(value string) float64) {
	description := prometheus.NewDesc(prefix+name, help, []string{label.Name}, nil)
	*s = append(*s, prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, v := range label.Values {
			out <- prometheus.MustNewConstMetric(description, kind, read(v), v)
		}
	}))
}
