package reactor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"saltgate/internal/salt"
)

const (
	tracePrefix = "saltgate/reactor/"
	manageTag   = "salt/reactors/manage"
	// reactorUser marks the events that every reactor skips.
	reactorUser = "Reactor"
	// traceMaxAge is how long after its signing a trace is taken. Its nonce is kept as long.
	traceMaxAge = 5 * time.Minute
	// maxCalls bounds the steps of one reaction that are followed.
	maxCalls = 10_000
)

// The kinds of trace. A step goes through them in this order.
const (
	kindMatched   = "matched"
	kindChild     = "child"
	kindQueued    = "queued"
	kindRunning   = "running"
	kindCut       = "cut" // from the engine's file, not the bus
	kindExited    = "exited"
	kindPublished = "published"
	kindRefused   = "refused"
)

func stage(kind string) int {
	return slices.Index([]string{kindQueued, kindRunning, kindCut, kindExited, kindPublished, kindRefused}, kind)
}

// trace is the signed body of one of the engine's events.
type trace struct {
	Kind   string  `json:"kind"`
	Trace  string  `json:"trace"`
	Tag    string  `json:"tag"`
	Stamp  string  `json:"stamp"`
	Engine string  `json:"engine"`
	Nonce  string  `json:"nonce"`
	At     float64 `json:"at"`

	// These are for kindMatched.
	Rules []tracedRule `json:"rules"`
	Steps int          `json:"steps"`

	// These are for the other kinds.
	Step  *tracedStep `json:"step"`
	JID   string      `json:"jid"`
	Child string      `json:"child"`
	PID   int         `json:"pid"`
	Code  int         `json:"code"`
	Fault *fault      `json:"fault"`

	texts []string
}

type tracedRule struct {
	Pattern string `json:"pattern"`
	File    string `json:"file"`
	Fault   *fault `json:"fault"`
}

type tracedStep struct {
	Number   int    `json:"number"`
	Rule     int    `json:"rule"`
	Name     string `json:"name"`
	Client   string `json:"client"`
	Function string `json:"function"`
}

type fault struct {
	Code   string `json:"code"`
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Digest string `json:"digest"`
}

// text returns a fault's text. One that the adapter has masked no longer fits its signed digest.
func (t *trace) text(f *fault) string {
	for _, text := range t.texts {
		if sum := sha256.Sum256([]byte(text)); hex.EncodeToString(sum[:]) == f.Digest {
			return text
		}
	}
	return "The text of the error held a credential. The master's log has it."
}

// verifier takes each genuine trace once.
type verifier struct {
	// readKey is asked again when a signature fails, as the engine may have made its key since.
	readKey func() ([]byte, error)
	// since is when the nonces began. An older trace may have been taken by an earlier run.
	since time.Time

	key     []byte
	keyRead time.Time
	nonces  map[string]time.Time
}

var errUnsigned = errors.New("it lacks the engine's signature")

func (v *verifier) open(e salt.Event) (*trace, error) {
	body := []byte(e.Data.Str("body"))
	mac, _ := hex.DecodeString(e.Data.Str("mac"))
	if e.Data.Has("cmd") {
		return nil, errors.New("a minion sent it")
	}
	if !v.signed(body, mac) {
		if v.key != nil && e.Received.Sub(v.keyRead) < time.Second {
			return nil, errUnsigned
		}
		key, err := v.readKey()
		if err != nil {
			return nil, fmt.Errorf("read the engine's key: %w", err)
		}
		v.key, v.keyRead = key, e.Received
		if !v.signed(body, mac) {
			return nil, errUnsigned
		}
	}
	t := &trace{texts: e.Data.Strings("texts")}
	if err := json.Unmarshal(body, t); err != nil {
		return nil, fmt.Errorf("read its body: %w", err)
	}
	if t.Trace == "" || t.Kind != kindMatched && (t.Step == nil || t.Step.Number < 0 || t.Step.Number >= maxCalls) {
		return nil, errors.New("it names no step that can be followed")
	}
	at := time.UnixMicro(int64(t.At * 1e6))
	if _, seen := v.nonces[t.Nonce]; seen || at.Before(v.since) || e.Received.Sub(at).Abs() > traceMaxAge {
		return nil, errors.New("it is old, or was sent before")
	}
	v.nonces[t.Nonce] = at
	return t, nil
}

func (v *verifier) signed(body, mac []byte) bool {
	signer := hmac.New(sha256.New, v.key)
	signer.Write(body)
	return len(v.key) >= sha256.Size && hmac.Equal(signer.Sum(nil), mac)
}

func (v *verifier) forget(now time.Time) {
	maps.DeleteFunc(v.nonces, func(_ string, at time.Time) bool { return now.Sub(at) > 2*traceMaxAge })
}
