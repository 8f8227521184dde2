package zmtp

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

// What a ROUTER socket sends by the ZMTP 3 specification.
func routerGreeting() string {
	return "\xff\x00\x00\x00\x00\x00\x00\x00\x01\x7f\x03\x01NULL" + strings.Repeat("\x00", 48)
}

const routerReady = "\x04\x29\x05READY\x0bSocket-Type\x00\x00\x00\x06ROUTER\x08Identity\x00\x00\x00\x00"

type peer struct {
	io.Reader
	io.Writer
}

func TestHandshake(t *testing.T) {
	for _, c := range []struct {
		name, sends string
		want        error
	}{
		{"a router is accepted", routerGreeting() + routerReady, nil},
		{"another protocol is refused", strings.Repeat("HTTP/1.1 400 ", 9), ErrProtocol},
		{"CURVE is refused", strings.Replace(routerGreeting(), "NULL\x00", "CURVE", 1), ErrProtocol},
		{"an ERROR command is a refusal", routerGreeting() + "\x04\x07\x05ERROR\x00", ErrProtocol},
		{"a hang-up is an error", routerGreeting()[:20], io.ErrUnexpectedEOF},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := Handshake(peer{iotest.OneByteReader(strings.NewReader(c.sends)), io.Discard}); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestPayloadsSurviveAroundTheLongFrameBoundary(t *testing.T) {
	for _, size := range []int{0, 1, 255, 256, 100_000} {
		payload := bytes.Repeat([]byte{7}, size)
		wire := bytes.NewReader(append(Request(payload), "next"...))
		if got, err := ReadReply(iotest.OneByteReader(wire)); err != nil || !bytes.Equal(got, payload) || wire.Len() != len("next") {
			t.Errorf("size %d: got %d bytes, %v, and left %d", size, len(got), err, wire.Len())
		}
	}
}

func TestADeclaredLengthIsNotAllocated(t *testing.T) {
	for wire, want := range map[string]error{
		"\x02\xff\xff\xff\xff\xff\xff\xff\xff": ErrProtocol,
		"\x02\x00\x00\x00\x00\x0f\x00\x00\x00": io.EOF,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ReadReply(strings.NewReader(wire))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, want) || allocated > 1<<20 {
			t.Errorf("%q: got %v with %d bytes allocated, want %v", wire, err, allocated, want)
		}
	}
}

func FuzzPeer(f *testing.F) {
	f.Add([]byte(routerGreeting() + routerReady + "\x01\x00\x00\x01\x80"))
	f.Add(Request(make([]byte, 300)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		if err := Handshake(peer{bytes.NewReader(wire), io.Discard}); err == nil && !bytes.Contains(wire, []byte(ready)) {
			t.Error("a peer that never said READY was accepted")
		}
		if payload, err := ReadReply(bytes.NewReader(wire)); err == nil && !bytes.Contains(wire, payload) {
			t.Errorf("the payload %q was never sent", payload)
		}
	})
}
