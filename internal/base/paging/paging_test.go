package paging_test

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"testing"

	"saltgate/internal/base/paging"
)

type cursor[T any] interface {
	Format(T) string
	Parse(string) (T, error)
}

func checkCursor[T comparable](t *testing.T, c cursor[T], golden map[T]string, bad ...string) {
	t.Helper()
	for place, text := range golden {
		if got := c.Format(place); got != text {
			t.Errorf("Format(%v) = %q, want %q", place, got, text)
		}
		if got, err := c.Parse(text); got != place || err != nil {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, err, place)
		}
	}
	var first T
	if got, err := c.Parse(""); got != first || err != nil {
		t.Errorf("the empty cursor gives %v, %v; want the first page", got, err)
	}
	for _, text := range bad {
		if got, err := c.Parse(text); !errors.Is(err, paging.ErrBadCursor) {
			t.Errorf("Parse(%q) = %v, %v; want ErrBadCursor", text, got, err)
		}
	}
}

// Clients hold these texts, so they must never change.
func TestCursorsKeepTheirText(t *testing.T) {
	checkCursor(t, paging.Position,
		map[int64]string{1: "1", 35: "z", 1234567: "qglj", math.MaxInt64: "1y2p0ij32e8e7"},
		"0", "-1", "m_d2ViMQ", "1y2p0ij32e8e8", " 1")
	checkCursor(t, paging.AuditEntry,
		map[int64]string{1: "1", 1234567: "1234567"},
		"0", "-1", "qglj", "1.5")
	checkCursor(t, paging.Name,
		map[string]string{"web1": "d2ViMQ", "dö/b?>": "ZMO2L2I_Pg"},
		"d2ViMQ==", "!", "d")
	checkCursor(t, paging.FleetMinion,
		map[string]string{"web1": "m_d2ViMQ", "dö/b?>": "m_ZMO2L2I_Pg"},
		"d2ViMQ", "m_", "m_!", "m")
	checkCursor(t, paging.APIKey,
		map[string]string{"k_01jq3": "k_01jq3"},
		"j_01jq3", "1")
}

func TestCutLeadsOnOnlyIfAnItemIsLeftOver(t *testing.T) {
	for want, items := range map[string][]int{
		`{"items":[],"next":null}`:    nil,
		`{"items":[7],"next":null}`:   {7},
		`{"items":[7,8],"next":null}`: {7, 8},
		`{"items":[7,8],"next":"8"}`:  {7, 8, 9},
	} {
		got, err := json.Marshal(paging.Cut(items, 2, strconv.Itoa))
		if string(got) != want || err != nil {
			t.Errorf("Cut(%v, 2) = %s, %v; want %s", items, got, err, want)
		}
	}
}
