package table

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMarkdownJudgesBeforeItRounds(t *testing.T) {
	got := Markdown([]Row{
		{"Reads", PerSecond(31_249), "bare", PerSecond(62_500), RatioAtLeast(0.5)},
		{"Reads", PerSecond(31_249), "salt-api", PerSecond(2.6), RatioAtLeast(3000)},
		{"Ping", Milliseconds(99 * time.Millisecond), "bare", Milliseconds(100 * time.Millisecond), RatioAtMost(1.1)},
		{Load: "Memory", Saltgate: Megabytes(512e6), Target: AtMost(500)},
		{Load: "Returns", Saltgate: PerSecond(20_000), Target: AtLeast(20_000)},
		{Load: "Other", Saltgate: Figure{0.012345, "KB"}},
	})
	const want = `| Load | Saltgate | Peer | Ratio | Target | Met |
|---|--:|---|--:|---|---|
| Reads | 31,200/s | bare: 62,500/s | 0.5× | at least 0.5× | **no** |
|  |  | salt-api: 2.6/s | 12,000× | at least 3,000× | yes |
| Ping | 99 ms | bare: 100 ms | 0.99× | at most 1.1× | yes |
| Memory | 512 MB |  |  | at most 500 MB | **no** |
| Returns | 20,000/s |  |  | at least 20,000/s | yes |
| Other | 0.0123 KB |  |  |  |  |
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckRefusesWhatWasNotMeasured(t *testing.T) {
	for name, row := range map[string]Row{
		"nothing":          {Target: AtMost(1)},
		"not a number":     {Saltgate: PerSecond(math.NaN())},
		"infinite":         {Saltgate: PerSecond(math.Inf(1))},
		"a peer of zero":   {Saltgate: PerSecond(1), Peer: "bare", Against: PerSecond(0)},
		"another unit":     {Saltgate: PerSecond(1), Peer: "bare", Against: Megabytes(1)},
		"a ratio, no peer": {Saltgate: PerSecond(1), Target: RatioAtLeast(1)},
	} {
		if row.Check() == nil {
			t.Errorf("%s passed", name)
		}
	}
	if err := (Row{Saltgate: PerSecond(1), Peer: "bare", Against: PerSecond(2)}).Check(); err != nil {
		t.Error(err)
	}
}
