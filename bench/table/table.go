// Package table turns measured figures into ratios, verdicts and Markdown.
package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Figure is a measured value.
type Figure struct {
	Value float64
	Unit  string
}

// Milliseconds is a time as a figure.
func Milliseconds(d time.Duration) Figure { return Figure{d.Seconds() * 1000, "ms"} }

// Megabytes is a size as a figure, in units of 1,000,000 bytes.
func Megabytes(bytes int64) Figure { return Figure{float64(bytes) / 1e6, "MB"} }

// PerSecond is a rate as a figure.
func PerSecond(rate float64) Figure { return Figure{rate, "/s"} }

const probesUnit = "probes"

// Probes is a count of probes as a figure. It alone may be 0.
func Probes(count int) Figure { return Figure{float64(count), probesUnit} }

// isRate is true if more is better. Every other figure is a time, a size or a count.
func (f Figure) isRate() bool { return strings.HasPrefix(f.Unit, "/") }

func (f Figure) String() string {
	if f.isRate() {
		return Number(f.Value) + f.Unit
	}
	return strings.TrimSpace(Number(f.Value) + " " + f.Unit)
}

// Number writes three significant digits, with commas between thousands.
func Number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	if math.Abs(rounded) < 1000 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", rounded)
}

// Target is a bound on a row. The zero value sets none.
type Target struct {
	words   string
	bound   float64
	onRatio bool
}

const atLeast, atMost = "at least", "at most"

// AtLeast bounds Saltgate's own figure, in its unit.
func AtLeast(bound float64) Target { return Target{atLeast, bound, false} }

// AtMost bounds Saltgate's own figure, in its unit.
func AtMost(bound float64) Target { return Target{atMost, bound, false} }

// RatioAtLeast bounds Saltgate's figure divided by the peer's.
func RatioAtLeast(bound float64) Target { return Target{atLeast, bound, true} }

// RatioAtMost bounds Saltgate's figure divided by the peer's.
func RatioAtMost(bound float64) Target { return Target{atMost, bound, true} }

// Row is one comparison. A load with two peers or two targets has two rows.
type Row struct {
	Load     string
	Saltgate Figure
	// Peer names what Saltgate is compared with, if anything. Against is its figure, in the same unit.
	Peer    string
	Against Figure
	Target  Target
}

func (r Row) ratio() float64 { return r.Saltgate.Value / r.Against.Value }

// Check refuses a row that rests on no measurement, and so could meet a target by accident.
func (r Row) Check() error {
	measured := func(f Figure) bool { return f.Value > 0 && !math.IsInf(f.Value, 0) }
	switch {
	case !measured(r.Saltgate) && r.Saltgate != Probes(0), r.Peer != "" && !measured(r.Against):
		return fmt.Errorf("%s: %v against %v is no measurement", r.Load, r.Saltgate.Value, r.Against.Value)
	case r.Peer != "" && r.Against.Unit != r.Saltgate.Unit:
		return fmt.Errorf("%s: %q cannot be compared with %q", r.Load, r.Saltgate.Unit, r.Against.Unit)
	case r.Peer == "" && r.Target.onRatio:
		return fmt.Errorf("%s: a ratio needs a peer", r.Load)
	}
	return nil
}

func (r Row) verdict() (target, met string) {
	t := r.Target
	if t == (Target{}) {
		return "", ""
	}
	got, bound := r.Saltgate.Value, Figure{t.bound, r.Saltgate.Unit}.String()
	if t.onRatio {
		got, bound = r.ratio(), Number(t.bound)+"×"
	}
	if t.words == atLeast && got >= t.bound || t.words == atMost && got <= t.bound {
		return t.words + " " + bound, "yes"
	}
	return t.words + " " + bound, "**no**"
}

// Markdown writes rows as a table. Rows of one load that follow each other name it once.
func Markdown(rows []Row) string {
	var out strings.Builder
	out.WriteString("| Load | Saltgate | Peer | Ratio | Target | Met |\n|---|--:|---|--:|---|---|\n")
	for i, r := range rows {
		load, own, peer, ratio := r.Load, r.Saltgate.String(), "", ""
		if i > 0 && rows[i-1].Load == load {
			load = ""
			if rows[i-1].Saltgate == r.Saltgate {
				own = ""
			}
		}
		if r.Peer != "" {
			peer, ratio = r.Peer+": "+r.Against.String(), Number(r.ratio())+"×"
		}
		target, met := r.verdict()
		writeCells(&out, load, own, peer, ratio, target, met)
	}
	return out.String()
}

func writeCells(out *strings.Builder, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}
