package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"saltgate/events"
	"saltgate/internal/base/paging"
	"saltgate/internal/lab"
	"saltgate/jobs"
	"saltgate/openapi/conform"
)

// Client calls a gateway for one test, which it fails if a reply departs from the description.
type Client struct {
	Token string
	t     testing.TB
	url   string
	// unchecked is for replies that the description does not cover.
	unchecked bool
}

// Anonymous returns a client without a token. If the gateway is the build of a commit, its
// replies are not checked, as the description may have grown since.
func (g *Gateway) Anonymous(t testing.TB) *Client {
	return &Client{t: t, url: g.URL, unchecked: g.Process != nil && g.build.Commit != ""}
}

// WithToken returns a client with a session's token or an API key.
func (g *Gateway) WithToken(t testing.TB, token string) *Client {
	c := g.Anonymous(t)
	c.Token = token
	return c
}

// Undescribed returns a client without a token for salt-api's routes, which the description leaves out.
func (g *Gateway) Undescribed(t testing.TB) *Client {
	return &Client{t: t, url: g.URL, unchecked: true}
}

// Login returns a client with the user's token.
func (g *Gateway) Login(t testing.TB, user lab.User) *Client {
	t.Helper()
	var session struct{ Token string }
	g.Anonymous(t).Post("/v1/login", LoginBody(user)).Want(http.StatusOK).Into(&session)
	return g.WithToken(t, session.Token)
}

// LoginBody is the JSON with which the user logs in.
func LoginBody(user lab.User) string {
	return fmt.Sprintf(`{"username":%q,"password":%q,"eauth":"file"}`, user.Name, user.Password)
}

// For returns the same session for another test, such as a subtest.
func (c *Client) For(t testing.TB) *Client {
	return &Client{Token: c.Token, t: t, url: c.url, unchecked: c.unchecked}
}

// Through returns the same session on another gateway of a cluster, or on one that has been upgraded.
func (c *Client) Through(g *Gateway) *Client { return g.WithToken(c.t, c.Token) }

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	t      testing.TB
}

// open sends a request. headers are names and values in turn.
func (c *Client) open(ctx context.Context, method, path, body string, headers []string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	Must(c.t, err)
	request.Close = true // a kept connection would be a dead one after a restart
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	var client http.Client
	if !c.unchecked {
		client.Transport = conform.Transport(nil, c.t.Errorf)
	}
	response, err := client.Do(request)
	Must(c.t, err)
	return response
}

// Do sends a request and reads the whole reply. headers are names and values in turn.
func (c *Client) Do(method, path, body string, headers ...string) Reply {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	response := c.open(ctx, method, path, body, headers)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(c.t, err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(text), t: c.t}
}

// Get is [Client.Do] for GET.
func (c *Client) Get(path string, headers ...string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", headers...)
}

// Post is [Client.Do] for POST.
func (c *Client) Post(path, body string, headers ...string) Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body, headers...)
}

// Want ends the test unless the reply has the status.
func (r Reply) Want(status int) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("got the status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	return r
}

// Problem ends the test unless the reply is a problem with the status and code.
func (r Reply) Problem(status int, code string) Reply {
	r.t.Helper()
	var problem struct{ Code string }
	r.Want(status).Into(&problem)
	if problem.Code != code {
		r.t.Fatalf("got %s, want the code %s", r.Body, code)
	}
	return r
}

// Into decodes the reply.
func (r Reply) Into(v any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Body), v); err != nil {
		r.t.Fatalf("%v in %.2000s", err, r.Body)
	}
}

// Job decodes the reply as a job.
func (r Reply) Job() (job jobs.Job) {
	r.t.Helper()
	r.Into(&job)
	return job
}

// Submit starts a job. The body is formatted with args, if there are any.
func (c *Client) Submit(body string, args ...any) jobs.Job {
	c.t.Helper()
	return c.Post("/v1/jobs", format(body, args)).Want(http.StatusAccepted).Job()
}

// Run is [Client.Submit], and waits for the job's end.
func (c *Client) Run(body string, args ...any) jobs.Job {
	c.t.Helper()
	return c.Post("/v1/jobs?wait=true", format(body, args)).Want(http.StatusOK).Job()
}

func format(body string, args []any) string {
	if len(args) == 0 {
		return body
	}
	return fmt.Sprintf(body, args...)
}

// Job reads a job as it is.
func (c *Client) Job(id string) jobs.Job {
	c.t.Helper()
	return c.Get("/v1/jobs/" + id).Want(http.StatusOK).Job()
}

// Wait reads a job once it has ended.
func (c *Client) Wait(id string) jobs.Job {
	c.t.Helper()
	return c.Get("/v1/jobs/" + id + "?wait=true").Want(http.StatusOK).Job()
}

// Cancel cancels a job, and reads it once that has been carried out.
func (c *Client) Cancel(id string) jobs.Job {
	c.t.Helper()
	return c.Post("/v1/jobs/"+id+"/cancel?wait=true", "").Want(http.StatusOK).Job()
}

// List reads one page of jobs.
func (c *Client) List(query string) []jobs.Job {
	c.t.Helper()
	var page paging.Page[jobs.Job]
	c.Get("/v1/jobs?" + query).Want(http.StatusOK).Into(&page)
	return page.Items
}

// Until reads a job each time that it changes, until check is true.
func (c *Client) Until(id string, check func(jobs.Job) bool) jobs.Job {
	c.t.Helper()
	stream := c.Stream("/v1/events?type=job.*&type=minion.*")
	defer stream.Close()
	for {
		job := c.Job(id)
		if check(job) {
			return job
		}
		if _, ok := stream.find(func(e events.Event) bool { return e.Job == job.ID }); !ok {
			c.t.Fatalf("the job never got there: %s", Show(c.Job(id)))
		}
	}
}

// Started waits until every minion of a job has started it.
func (c *Client) Started(job jobs.Job) jobs.Job {
	c.t.Helper()
	return c.Until(job.ID, func(j jobs.Job) bool { return j.Counts.Pending == 0 })
}

// Stream is an open NDJSON stream. It ends with the test, or after [Timeout].
type Stream struct {
	// Text is all that has been read.
	Text strings.Builder
	// Close hangs up.
	Close func()
	t     testing.TB
	lines *bufio.Reader
}

// Stream opens a stream with GET.
func (c *Client) Stream(path string) *Stream {
	c.t.Helper()
	return c.stream(http.MethodGet, path, "")
}

// Follow submits a job and opens its stream in one request.
func (c *Client) Follow(body string, args ...any) *Stream {
	c.t.Helper()
	return c.stream(http.MethodPost, "/v1/jobs", format(body, args))
}

func (c *Client) stream(method, path, body string) *Stream {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	response := c.open(ctx, method, path, body, []string{"Accept", "application/x-ndjson"}) //nolint:bodyclose // by Stream.Close
	s := &Stream{t: c.t, lines: bufio.NewReader(response.Body), Close: func() { cancel(); _ = response.Body.Close() }}
	c.t.Cleanup(s.Close)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		c.t.Fatalf("got the status %d for a stream: %s", response.StatusCode, text)
	}
	return s
}

// Next returns the next event that is no heartbeat. ok is false at the stream's end.
func (s *Stream) Next() (e events.Event, ok bool) {
	s.t.Helper()
	for e.Type == "" || e.Type == events.TypeHeartbeat {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return events.Event{}, false
		}
		s.Text.Write(line)
		e = events.Event{}
		Must(s.t, json.Unmarshal(line, &e))
	}
	return e, true
}

func (s *Stream) find(match func(events.Event) bool) (read []events.Event, ok bool) {
	s.t.Helper()
	for e, more := s.Next(); more; e, more = s.Next() {
		read = append(read, e)
		if match(e) {
			return read, true
		}
	}
	return read, false
}

// Until reads up to and including the first event that matches, which must come.
func (s *Stream) Until(match func(events.Event) bool) []events.Event {
	s.t.Helper()
	read, ok := s.find(match)
	if !ok {
		text := s.Text.String()
		s.t.Fatalf("the stream ended without the event. Its end:\n%s", text[max(len(text)-4000, 0):])
	}
	return read
}

// Await returns the next event of a type.
func (s *Stream) Await(kind string) events.Event {
	s.t.Helper()
	read := s.Until(func(e events.Event) bool { return e.Type == kind })
	return read[len(read)-1]
}

// Data decodes an event's data.
func Data[T any](t testing.TB, e events.Event) (data T) {
	t.Helper()
	Must(t, json.Unmarshal(e.Data, &data))
	return data
}

// Show writes a value as JSON for a test's message.
func Show(v any) string {
	text, _ := json.Marshal(v)
	return fmt.Sprintf("%.6000s", text)
}
