package saltapi_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"saltgate/internal/base/value"
)

// same is a request to which both servers must give the same reply.
type same struct {
	name string
	ask
	// status guards against both failing alike, and says is a text that both replies hold.
	status int
	says   string
	// pick narrows a reply to what does not change from one moment to the next.
	pick func(any) any
}

var volatile = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile(`\b\d{20}\b`), "JID"},
	{regexp.MustCompile(`^\d{4}-\d\d-\d\dT[\d:.]+(\+00:00)?$`), "STAMP"},
	{regexp.MustCompile(`^\d{4}, \w{3} \d\d \d\d:\d\d:\d\d\.\d{6}$`), "START TIME"},
	{regexp.MustCompile(`^[0-9a-f]{40}$`), "SESSION"},
	{regexp.MustCompile(`^[0-9a-f]{64}$`), "TOKEN"},
	{regexp.MustCompile(`\b(real|ours)\b`), "SERVER"},
	{regexp.MustCompile(`(?s)-----BEGIN.*`), "PEM"},
}

// normal replaces ids and times by their kind. Keys keep their order, but for minions, which
// come as they answer, and for YAML, whose keys salt-api sorts.
func normal(v any, sorted bool) any {
	switch v := v.(type) {
	case string:
		for _, kind := range volatile {
			v = kind.pattern.ReplaceAllString(v, kind.name)
		}
		return v
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = normal(item, sorted)
		}
		if !slices.ContainsFunc(list, func(item any) bool { return !ofMinion(item) }) {
			slices.SortFunc(list, func(a, b any) int { return bytes.Compare(value.JSON(a), value.JSON(b)) })
		}
		return list
	case value.Map:
		m := value.Map{}
		for _, e := range v {
			switch e.Key {
			case "start", "expire", "duration", "start_time", "pid":
				e.Value = fmt.Sprintf("%T", e.Value)
			case "Metadata", "metadata": // a listed difference
				e.Value = v.Map(e.Key).Without("saltgate")
				if len(v.Map(e.Key).Without("saltgate")) == 0 {
					continue
				}
			}
			m = append(m, value.Entry{Key: normal(e.Key, false).(string), Value: normal(e.Value, sorted)})
		}
		if sorted || ofMinion(m) {
			slices.SortFunc(m, func(a, b value.Entry) int { return cmp.Compare(a.Key, b.Key) })
		}
		return m
	}
	return v
}

func ofMinion(v any) bool {
	id, _ := v.(string)
	if m, _ := v.(value.Map); len(m) > 0 {
		id = m[0].Key
	}
	return slices.Contains([]string{"web1", "web2", "db1", "nobody"}, id)
}

// shown is what must be the same of two replies. The words of errors are a listed difference.
func shown(r reply, pick func(any) any) string {
	var body any
	switch kind := r.mediaType(); {
	case kind == "application/x-tar":
		body = members(r.body)
	case r.status == http.StatusInternalServerError:
		m, _ := r.value().(value.Map)
		body = m.With("return", fmt.Sprintf("%T", m.Get("return")))
	case r.status < http.StatusBadRequest:
		body = r.value()
		if pick != nil {
			body = pick(body)
		}
	}
	kind := strings.Replace(r.mediaType(), "application/javascript", "text/javascript", 1) // by the machine's mime.types
	if r.status == http.StatusNotFound || len(r.body) == 0 {
		kind = "" // a path that is not salt-api's gets /v1's problem
	}
	text := fmt.Sprintln(r.status, kind)
	for _, name := range []string{"X-Auth-Token", "Content-Disposition"} {
		text += fmt.Sprintln(name, normal(r.header.Get(name), false))
	}
	return text + strings.ReplaceAll(string(value.JSON(normal(body, kind == asYAML))), `,"`, ",\n\"")
}

func members(archive []byte) (files value.Map) {
	r := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := r.Next()
		if err != nil {
			return files
		}
		content, _ := io.ReadAll(r)
		files = files.With(header.Name, string(content))
	}
}

func (s *stage) compare(t *testing.T, c same) {
	t.Helper()
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	var replies [2]reply
	var both sync.WaitGroup
	for i, server := range s.both() {
		both.Go(func() { replies[i] = server.want(t, c.ask, cmp.Or(c.status, http.StatusOK), c.says) })
	}
	both.Wait()
	if diff := gocmp.Diff(shown(replies[0], c.pick), shown(replies[1], c.pick)); diff != "" {
		t.Errorf("-salt-api +Saltgate:\n%s", diff)
	}
}

// compareAll does not use t.Parallel, whose places would all be spent on waiting for a turn.
func (s *stage) compareAll(t *testing.T, cases []same) {
	var all sync.WaitGroup
	for _, c := range cases {
		all.Go(func() { t.Run(c.name, func(t *testing.T) { s.compare(t, c) }) })
	}
	all.Wait()
}

// at picks the value at a path of keys. A list stands for its first item.
func at(keys ...string) func(any) any {
	return func(v any) any {
		for _, key := range keys {
			if list, _ := v.([]any); len(list) > 0 {
				v = list[0]
			}
			m, _ := v.(value.Map)
			v = m.Get(key)
		}
		return v
	}
}
