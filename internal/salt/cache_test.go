package salt

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"saltgate/internal/base/value"
)

func packed(pairs ...any) string { return string(must(value.EncodeMsgpack(value.MapOf(pairs...)))) }

func TestGrains(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"minions/old/data.p": packed("grains", value.MapOf("os", "A"), "pillar", value.MapOf("secret", 1)),
		"grains/new.p":       packed("os", "B"),
		"grains/both.p":      packed("os", "fresh"), "minions/both/data.p": packed("grains", value.MapOf("os", "stale")),
		"grains/cut.p": "\x81", "outside.p": packed("os", "X"), "data.p": packed("grains", value.MapOf("os", "X")),
	})
	if err := os.Chtimes(filepath.Join(dir, "minions/both/data.p"), time.Time{}, time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	m := New(&Config{CacheDir: dir, CacheDriver: "localfs"}, nil)
	for id, want := range map[string]string{"old": "A", "new": "B", "both": "fresh", "cut": "", "none": "", "../outside": "", "..": ""} {
		if grains, ok := m.Grains(id); grains.Str("os") != want || ok != (want != "") || len(grains) > 1 {
			t.Errorf("Grains(%q) = %v, %v; want os %q", id, grains, ok, want)
		}
	}
}

func TestKeyStates(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"minions/b": "", "minions/a": "", "minions/.key_cache": "", "minions_pre/p": "", "minions_denied/a": "", "minions_denied/d": "",
	})
	keys, err := New(&Config{PKIDir: dir, KeysDriver: "localfs_key"}, nil).Keys(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, []any{keys.Accepted, keys.State("a"), keys.State("p"), keys.State("d"), keys.State("x")},
		`[["a","b"],"accepted","pending","denied",""]`)
}

func TestCachedReturns(t *testing.T) {
	cfg := &Config{CacheDir: t.TempDir(), JobCache: true, MasterJobCache: "local_cache", HashType: "md5"}
	writeFiles(t, filepath.Join(cfg.CacheDir, "jobs/c4/ca4238a0b923820dcc509a6f75849b"), map[string]string{ // MD5 of "1"
		"jid":             "1",
		"quiet/return.p":  packed("return", false, "retcode", 0),
		"failed/return.p": packed("return", "", "retcode", 3),
		"said/return.p":   packed("return", "x", "retcode", 0, "success", false),
		"master/return.p": packed("return",
			value.MapOf("fun", "wheel.config.values", "jid", "1", "return", value.MapOf("a", 1), "success", true)),
		"two/return.p": packed("return", "", "retcode", value.MapOf("a.b", 0, "c.d", 2), "success", value.MapOf("a.b", true, "c.d", false)),
		"cut/return.p": "\x83", "../return.p": packed("return", "outside"),
	})
	summary := func(jid string, minions []string) any {
		returns, err := New(cfg, nil).CachedReturns(t.Context(), jid, minions)
		if err != nil {
			t.Fatal(err)
		}
		byMinion := map[string][]any{}
		for id, r := range returns {
			byMinion[id] = []any{r.Value, r.Retcode, r.Success}
		}
		return byMinion
	}
	wantJSON(t, summary("1", nil),
		`{"failed":["",3,false],"master":["********",0,true],"quiet":[false,0,true],"said":["x",0,false],"two":["",2,false]}`)
	wantJSON(t, summary("1", []string{"failed", "absent", ".."}), `{"failed":["",3,false]}`)
	wantJSON(t, summary("2", nil), `{}`)

	cfg.JobCache = false
	if _, err := New(cfg, nil).CachedReturns(t.Context(), "1", nil); !errors.Is(err, ErrNoJobCache) {
		t.Errorf("without a cache: %v", err)
	}
}
