package salt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/channel"
)

const (
	ownUser    = "saltgate" // the name on the adapter's own requests
	twinSuffix = "_saltgate"

	lookupStartTimeout = 20 * time.Second
	lookupTimeout      = 2 * time.Minute
)

// Call is a runner or wheel function to run on the master. Arguments arrive as typed.
type Call struct {
	Credentials `wire:"Credentials"`
	Function    string    `wire:"Function"`
	Args        []any     `wire:"Args"`
	Kwargs      value.Map `wire:"Kwargs"`
	// Flat has the master match a wheel's Kwargs to its parameters, as it does for salt-api:
	// it then tolerates "match", and refuses other strangers itself. Args must be empty.
	Flat bool `wire:"Flat"`
	// Accepted, if set, runs before the Listener gets any event of the job, under the Listener's rules.
	Accepted func(jid string)
}

// WheelResult is the outcome of a wheel function. Nothing in it is masked.
type WheelResult struct {
	JID     string    `wire:"JID"`
	Return  any       `wire:"Return"`
	Success bool      `wire:"Success"`
	Data    value.Map `wire:"Data"` // the whole of the master's reply, which the above are from
}

// Runner starts a runner and returns its jid. The result is the event
// salt/run/<jid>/ret. For an unknown function, 3008 fires no event at all.
func (m *Master) Runner(ctx context.Context, c Call) (jid string, err error) {
	return m.runner(ctx, c, nil)
}

func (m *Master) runner(ctx context.Context, c Call, hidden chan Event) (string, error) {
	// Given both arg and kwarg, Salt calls the function with them unparsed.
	jid, _, err := m.call(ctx, c, &flight{family: "run", function: "runner." + c.Function, hidden: hidden},
		value.MapOf("cmd", "runner", "fun", c.Function, "kwarg", value.MapOf("arg", c.Args, "kwarg", c.Kwargs)))
	return jid, err
}

// Wheel runs a wheel function to its end, which must come within a minute.
func (m *Master) Wheel(ctx context.Context, c Call) (WheelResult, error) {
	return m.wheel(ctx, c, nil)
}

func (m *Master) wheel(ctx context.Context, c Call, hidden chan Event) (WheelResult, error) {
	if c.Kwargs.Has("arg") || c.Kwargs.Has("kwarg") {
		// The master would check an ACL's argument rules against these, not the real arguments.
		return WheelResult{}, fmt.Errorf("%w: a wheel function takes no keyword named arg or kwarg", ErrInvalid)
	}
	arguments := value.MapOf("arg", c.Args, "kwarg", c.Kwargs)
	if c.Flat {
		if c.Token == "" || slices.ContainsFunc(c.Kwargs, func(e value.Entry) bool { return IsReservedWheelKeyword(e.Key) }) {
			return WheelResult{}, fmt.Errorf("%w: a keyword of a wheel function would pass for part of the request", ErrInvalid)
		}
		arguments = c.Kwargs
	}
	jid, reply, err := m.call(ctx, c, &flight{family: "wheel", function: "wheel." + c.Function, hidden: hidden},
		append(value.MapOf("cmd", "wheel", "fun", c.Function, "__jid__", twinJID()), arguments...))
	data := reply.Map("data")
	return WheelResult{JID: jid, Return: data.Get("return"), Success: data.Bool("success"), Data: data}, err
}

// IsReservedWheelKeyword reports whether the master would take a keyword of a flat [Call] for itself.
func IsReservedWheelKeyword(keyword string) bool {
	own := []string{"cmd", "client", "fun", "arg", "kwarg", "token", "eauth", "username", "password", "full_return", "print_event"}
	return strings.HasPrefix(keyword, "__") || slices.Contains(own, keyword)
}

// twinJID names a wheel call's twin. 3006 and 3007 announce each call twice: under
// the jid of the reply, and under a second one that the load may choose. Marked,
// the twin can be dropped and does not pass for someone else's job. 3008 has none.
func twinJID() string {
	return strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1) + twinSuffix
}

func (t Tag) isTwin() bool { return t.Family == "wheel" && strings.HasSuffix(t.JID, twinSuffix) }

func (m *Master) call(ctx context.Context, c Call, f *flight, load value.Map) (jid string, reply value.Map, err error) {
	authority, err := m.authority(c.Credentials)
	if err != nil {
		return "", nil, err
	}
	if f.user = authority.Str("user"); strings.HasPrefix(f.user, "sudo_") {
		f.user = m.Config().User
	}
	lane := channel.Jobs
	if f.hidden != nil {
		lane = channel.Background
	}
	if reply, err = m.send(ctx, lane, f, append(load, authority...)); err != nil {
		return "", nil, err
	}
	if jid = ParseTag(reply.Str("tag") + "/new").JID; jid == "" {
		m.gate.abandon(f, true)
		return "", nil, errNoJID
	}
	m.gate.accept(f, jid, func() {
		if c.Accepted != nil {
			c.Accepted(jid)
		}
	})
	return jid, reply, nil
}

// Lookup runs a runner with the master's key and waits for its return, which is
// masked and trimmed like any event. The Listener sees none of its events.
func (m *Master) Lookup(ctx context.Context, function string, kwargs value.Map) (any, error) {
	s, health := m.session.Load(), m.Health()
	if s == nil || !health.BusConnected {
		return nil, fmt.Errorf("runner %s: %w: %s", function, ErrUnreachable, health.Problem)
	}
	events := make(chan Event, 2)
	_, err := m.runner(ctx, Call{Credentials: Credentials{User: ownUser}, Function: function, Kwargs: kwargs}, events)
	var result any
	if err == nil {
		result, err = awaitReturn(ctx, events, s.ended)
	}
	if err != nil {
		return nil, fmt.Errorf("runner %s: %w", function, err)
	}
	return result, nil
}

func awaitReturn(ctx context.Context, events <-chan Event, busEnded <-chan struct{}) (any, error) {
	patience := time.NewTimer(lookupStartTimeout)
	defer patience.Stop()
	complaint := "it never started, which is how 3008 treats an unknown function"
	for {
		select {
		case event := <-events:
			if ParseTag(event.Tag).Kind == "ret" {
				return outcome(event.Data.Get("return"), event.Data.Bool("success"))
			}
			complaint = "it did not return in time"
			patience.Reset(lookupTimeout)
		case <-patience.C:
			return nil, fmt.Errorf("%w: %s", ErrUnconfirmed, complaint)
		case <-busEnded:
			return nil, fmt.Errorf("%w: the event bus closed", ErrUnconfirmed)
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrUnconfirmed, ctx.Err())
		}
	}
}

func outcome(result any, success bool) (any, error) {
	text, _ := result.(string)
	text = strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(text, "Passed invalid arguments"): // Salt calls this a success
		firstLine, _, _ := strings.Cut(text, "\n")
		return nil, fmt.Errorf("%w: %s", ErrInvalid, firstLine)
	case success:
		return result, nil
	case text == "":
		return nil, errors.New("it failed")
	}
	return nil, fmt.Errorf("it failed: %s", text[strings.LastIndexByte(text, '\n')+1:]) // a traceback ends in its cause
}

// ownWheel is [Master.Lookup] for a wheel function without arguments.
func (m *Master) ownWheel(ctx context.Context, function string) (any, error) {
	reply, err := m.wheel(ctx, Call{Credentials: Credentials{User: ownUser}, Function: function}, make(chan Event))
	var result any
	if err == nil {
		result, err = outcome(reply.Return, reply.Success)
	}
	if err != nil {
		return nil, fmt.Errorf("wheel %s: %w", function, err)
	}
	return result, nil
}

// Connected lists, sorted, the minions that have a connection to the master.
// Salt matches addresses to cached grains for this, so NAT misleads it.
func (m *Master) Connected(ctx context.Context) ([]string, error) {
	result, err := m.ownWheel(ctx, "minions.connected")
	ids := textList(result)
	slices.Sort(ids)
	return ids, err
}
