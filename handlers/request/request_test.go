package request_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"saltgate/handlers/problem"
	"saltgate/handlers/request"
	"saltgate/internal/base/value"
)

func read(raw []byte, contentType string) (value.Map, error) {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(raw))
	r.Header.Set("Content-Type", contentType)
	text, err := request.Text(r, 1<<20)
	if err != nil {
		return nil, err
	}
	return request.ObjectOrForm(text, 8)
}

func TestBodiesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	for _, test := range []struct {
		name, contentType string
		encoding          encoding.Encoding
	}{
		{"UTF-8 sent by curl -d", "application/x-www-form-urlencoded", unicode.UTF8},
		{"UTF-8 with a mark", "application/json; charset=utf-8", unicode.UTF8BOM},
		{"UTF-8 labelled as Latin-1", "text/plain; charset=ISO-8859-1", unicode.UTF8},
		{"Latin-1 labelled so", "application/json; charset=ISO-8859-1", charmap.ISO8859_1},
		{"UTF-16LE with a mark", "application/json", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
		{"UTF-16BE with a mark", "", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
		{"UTF-16LE with none", "application/json; charset=utf-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{"UTF-16BE with none", "application/json; charset=UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		raw, _ := test.encoding.NewEncoder().Bytes([]byte("{\"name\": \"Zoë\"}\r\n"))
		if object, err := read(raw, test.contentType); object.Str("name") != "Zoë" {
			t.Errorf("%s: got %v, %v", test.name, object, err)
		}
	}
}

func TestBytesThatWouldBeChangedAreRefused(t *testing.T) {
	for name, raw := range map[string]string{
		"Latin-1 with no label":             "{\"a\": \"\xeb\"}",
		"half a UTF-16 pair":                "\xff\xfe{\x00\"\x00\x00\xd8\"\x00:\x001\x00}\x00",
		"UTF-16 with no mark and no label":  "{\x00}\x00",
		"a form whose value is not escaped": "username=a&password=b&c",
	} {
		if object, err := read([]byte(raw), ""); err == nil {
			t.Errorf("%s: got %v", name, object)
		}
	}
}

func TestNegotiate(t *testing.T) {
	for accept, want := range map[string]string{
		"":                                  request.JSON,
		"text/plain":                        request.Plain,
		"TEXT/PLAIN; charset=utf-8":         request.Plain,
		"text/plain, */*":                   request.Plain,
		"application/json, text/plain, */*": request.JSON,
		"text/html,*/*;q=0.8":               request.JSON,
		"application/xml":                   request.JSON,
		"application/ndjson":                request.NDJSON,
		"application/json;q=0, */*":         request.SSE,
		"application/json;q=0.5, text/event-stream": request.SSE,
	} {
		if got := request.Negotiate(accept, request.JSON, request.SSE, request.NDJSON, request.Plain); got != want {
			t.Errorf("%q: got %s, want %s", accept, got, want)
		}
	}
}

func address(remote string, forwarded ...string) string {
	r := &http.Request{RemoteAddr: remote, Header: http.Header{"X-Forwarded-For": forwarded}}
	return request.ClientAddress(r, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}).String()
}

func TestClientAddressBelievesOnlyTrustedProxies(t *testing.T) {
	for _, test := range []struct{ name, got, want string }{
		{"a stranger's header is ignored", address("192.0.2.1:9", "198.51.100.1"), "192.0.2.1"},
		{"what the client wrote first is ignored", address("10.0.0.1:9", "198.51.100.1, 192.0.2.1"), "192.0.2.1"},
		{"proxies are skipped, over many headers", address("[::ffff:10.0.0.1]:9", "[2001:db8::1]:80", "10.0.0.2"), "2001:db8::1"},
		{"garbage stops the walk", address("10.0.0.1:9", "192.0.2.1, unknown"), "10.0.0.1"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, test.got, test.want)
		}
	}
}

func TestWait(t *testing.T) {
	for query, want := range map[string]time.Duration{
		"": 0, "wait": request.Forever, "wait=True": request.Forever, "wait=false": 0, "wait=0": 0, "wait=1": time.Second,
		"wait=2m": 2 * time.Minute,
	} {
		q := request.NewQuery(query, "wait")
		if got := q.Wait(); got != want || q.Err() != nil {
			t.Errorf("%q: got %v, %v, want %v", query, got, q.Err(), want)
		}
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if p, ok := errors.AsType[*problem.Problem](err); err != nil && (!ok || p.Status/100 != 4 || p.Detail == "") {
		t.Errorf("not a 4xx problem with a detail: %v", err)
	}
}

func FuzzBody(f *testing.F) {
	f.Add([]byte(`{"a": [1, {"b": null}]}`), "application/json")
	f.Add([]byte("\xff\xfe{\x00}\x00"), "")
	f.Add([]byte("a=%41&b=\xe9"), "text/plain; charset=latin1")
	f.Fuzz(func(t *testing.T, raw []byte, contentType string) {
		object, err := read(raw, contentType)
		wantRefusal(t, err)
		wantRefusal(t, request.NewFields(object, "a").Err())
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("wait=30s&limit=5&since=2026-03-01T10:15:00+01:00&fail")
	f.Add("limit=%zz;&=")
	f.Fuzz(func(t *testing.T, raw string) {
		q := request.NewQuery(raw, "wait", "limit", "since", "fail")
		q.Bool("fail")
		q.Time("since", time.Now())
		if wait, limit := q.Wait(), q.Limit(); wait < 0 || limit < 1 || limit > 1000 {
			t.Errorf("wait %v, limit %d", wait, limit)
		}
		wantRefusal(t, q.Err())
	})
}

func FuzzHeaders(f *testing.F) {
	f.Add("text/*;q=0.5, */*;q=NaN")
	f.Add("192.0.2.1, [fe80::1%eth0]:1")
	f.Fuzz(func(t *testing.T, text string) {
		offers := []string{request.JSON, request.Plain}
		if got := request.Negotiate(text, offers...); !slices.Contains(offers, got) {
			t.Errorf("chose %q", got)
		}
		if got := address("10.0.0.1:9", text+",192.0.2.7"); got != "192.0.2.7" {
			t.Errorf("the client chose its address: %s", got)
		}
	})
}

func TestFromOwnPage(t *testing.T) {
	for _, c := range []struct {
		site, origin string
		want         bool
	}{
		{"", "", true},
		{"none", "", true},
		{"same-origin", "https://behind-a-proxy.test", true},
		{"", "https://GATEWAY.test:8080", true},
		{"", "https://gateway.test:9090", false},
		{"", "null", false},
		{"", "http://%zz", false},
		{"same-site", "https://gateway.test:8080", false},
		{"cross-site", "", false},
	} {
		r := &http.Request{Host: "gateway.test:8080", Header: http.Header{"Sec-Fetch-Site": {c.site}, "Origin": {c.origin}}}
		if got := request.FromOwnPage(r); got != c.want {
			t.Errorf("with Sec-Fetch-Site %q and Origin %q: got %v", c.site, c.origin, got)
		}
	}
}
