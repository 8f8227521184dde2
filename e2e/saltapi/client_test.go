package saltapi_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"saltgate/e2e/harness"
	"saltgate/internal/base/value"
	"saltgate/internal/base/yamlfile"
	"saltgate/internal/lab"
)

const (
	asForm = "application/x-www-form-urlencoded"
	asYAML = "application/x-yaml"
	// none in a request's field leaves out what it would have by default.
	none = "none"
)

// server is salt-api or Saltgate.
type server struct {
	name, url string
	tokens    map[string]string // by user name
}

// ask is a request. By default it is JSON, as admin, to POST / if it has a body and GET otherwise.
// In its path and body, $SERVER stands for the server's name and $LOGIN for admin's credentials.
type ask struct {
	method, path, body string
	as                 string // a user's name, or a token
	kind, accept       string
	headers            []string
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func credentials(user lab.User) string {
	return fmt.Sprintf(`"username": %q, "password": %q, "eauth": "file"`, user.Name, user.Password)
}

func (s *server) open(ctx context.Context, a ask) (*http.Response, error) {
	fill := strings.NewReplacer("$SERVER", s.name, "$LOGIN", credentials(admin), "$TOKEN", s.tokens[admin.Name]).Replace
	method := http.MethodGet
	if a.body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(a.method, method), s.url+fill(cmp.Or(a.path, "/")), strings.NewReader(fill(a.body)))
	if err != nil {
		return nil, err
	}
	as := cmp.Or(a.as, admin.Name)
	headers := append([]string{"X-Auth-Token", cmp.Or(s.tokens[as], as), "Accept", cmp.Or(a.accept, "application/json")}, a.headers...)
	if a.body != "" {
		headers = append(headers, "Content-Type", cmp.Or(a.kind, "application/json"))
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != none {
			request.Header.Set(headers[i], fill(headers[i+1]))
		}
	}
	request.Close = true // CherryPy closes idle connections, and Go does not repeat a POST
	return http.DefaultTransport.RoundTrip(request)
}

// do may be called from any goroutine. A request that fails has the status 0.
func (s *server) do(t *testing.T, a ask) reply {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Timeout)
	defer cancel()
	response, err := s.open(ctx, a)
	if err != nil {
		t.Errorf("%s: %v", s.name, err)
		return reply{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Errorf("%s: %v", s.name, err)
	}
	return reply{response.StatusCode, response.Header, body}
}

// want fails the test unless the reply has the status and holds the texts.
func (s *server) want(t *testing.T, a ask, status int, texts ...string) reply {
	t.Helper()
	r := s.do(t, a)
	// salt-api 3006.29 now and then fails a good login among other requests. Saltgate gets no second try.
	for tries := 1; s.name == "real" && r.status == http.StatusInternalServerError && r.status != status && tries < 3; tries++ {
		r = s.do(t, a)
	}
	if r.status != status {
		t.Errorf("%s answered %d to %s %s, want %d: %.1000s", s.name, r.status, a.path, a.body, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(string(r.body), text) {
			t.Errorf("%s: the reply to %s %s lacks %q: %.1000s", s.name, a.path, a.body, text, r.body)
		}
	}
	return r
}

func (s *server) login(t *testing.T, user lab.User, more string) string {
	t.Helper()
	return s.want(t, ask{path: "/login", as: none, body: "{" + credentials(user) + more + "}"}, http.StatusOK).header.Get("X-Auth-Token")
}

func (r reply) mediaType() string {
	kind, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
	return kind
}

// value parses the body. One that does not parse stays text, and so compares as different.
func (r reply) value() any {
	parse := value.ParseJSON
	if r.mediaType() == asYAML {
		parse = yamlfile.ParseValue
	}
	v, err := parse(r.body, 64)
	if err != nil {
		return string(r.body)
	}
	return v
}

// first returns the first item of "return".
func (r reply) first() value.Map {
	body, _ := r.value().(value.Map)
	first, _ := append(body.List("return"), nil)[0].(value.Map)
	return first
}

// feed is an open /events.
type feed struct {
	t     *testing.T
	lines *bufio.Reader
	// read is all that has come so far.
	read strings.Builder
}

func (s *server) listen(t *testing.T, a ask) *feed {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Timeout)
	a.path, a.accept = cmp.Or(a.path, "/events"), "text/event-stream"
	response, err := s.open(ctx, a)
	if err != nil {
		cancel()
		t.Fatal(err)
	}
	t.Cleanup(func() { cancel(); response.Body.Close() })
	f := &feed{t: t, lines: bufio.NewReader(response.Body)}
	kind := response.Header.Get("Content-Type")
	if line, _ := f.lines.ReadString('\n'); line != "retry: 400\n" || kind != "text/event-stream;charset=utf-8" {
		t.Fatalf("%s: the stream has the status %d and the type %q, and starts with %q", s.name, response.StatusCode, kind, line)
	}
	return f
}

// next returns the next event, or nil at the stream's end. It takes only salt-api's exact framing.
func (f *feed) next() value.Map {
	f.t.Helper()
	var lines [3]string
	for i := range lines {
		var err error
		lines[i], err = f.lines.ReadString('\n')
		if err == io.EOF && i == 0 {
			return nil
		} else if err != nil {
			f.t.Fatalf("read the stream: %v", err)
		}
		f.read.WriteString(lines[i])
	}
	data, isData := strings.CutPrefix(lines[1], "data: ")
	parsed, err := value.ParseJSON([]byte(data), 64)
	event, _ := parsed.(value.Map)
	if !isData || err != nil || lines[0] != "tag: "+event.Str("tag")+"\n" || lines[2] != "\n" {
		f.t.Fatalf("not an event (%v): %.500q", err, lines)
	}
	return event
}

func (f *feed) until(tag string) value.Map {
	f.t.Helper()
	for {
		if event := f.next(); event == nil {
			f.t.Fatalf("the stream ended before %s", tag)
		} else if event.Str("tag") == tag {
			return event
		}
	}
}

func (f *feed) untilText(text string) {
	f.t.Helper()
	for !strings.Contains(f.read.String(), text) {
		if f.next() == nil {
			f.t.Fatalf("the stream ended before %s", text)
		}
	}
}

func (f *feed) awaitEnd() {
	f.t.Helper()
	for {
		if f.next() == nil {
			return
		}
	}
}
