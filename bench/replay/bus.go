package replay

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"time"

	"saltgate/internal/base/value"
	"saltgate/internal/salt/frame"
)

// Event returns the frame of an event, stamped now. It panics if data is not a [value].
func Event(tag string, data value.Map) []byte {
	stamp := time.Now().UTC().Format("2006-01-02T15:04:05.000000+00:00")
	return bare(append([]byte(tag+"\n\n"), pack(data.With("_stamp", stamp))...))
}

func pack(v any) []byte {
	packed, err := value.EncodeMsgpack(v)
	if err != nil {
		panic(err)
	}
	return packed
}

func bare(body any) []byte { return pack(value.MapOf("head", value.Map{}, "body", body)) }

// Send puts frames on the bus. It waits for a slow reader, where Salt would buffer.
func (m *Master) Send(frames ...[]byte) {
	all := bytes.Join(frames, nil)
	m.busMu.Lock()
	defer m.busMu.Unlock()
	m.readers = slices.DeleteFunc(m.readers, func(reader net.Conn) bool {
		_, err := reader.Write(all)
		return err != nil
	})
}

// Stream sends count frames, perSecond of them a second, or as fast as they are read if
// that is 0. It calls next just before each is due, and returns early if ctx ends.
func (m *Master) Stream(ctx context.Context, count int, perSecond float64, next func(n int) []byte) {
	const writeBytes = 64 << 10
	began := time.Now()
	due := func(n int) time.Duration {
		if perSecond == 0 {
			return 0
		}
		return time.Until(began.Add(time.Duration(float64(n) / perSecond * float64(time.Second))))
	}
	var frames []byte
	n := 0
	for n < count && ctx.Err() == nil {
		time.Sleep(due(n))
		frames = frames[:0]
		for n < count && len(frames) < writeBytes && due(n) <= 0 {
			frames = append(frames, next(n)...)
			n++
		}
		m.Send(frames)
	}
}

func (m *Master) serveReader(conn net.Conn) {
	m.busMu.Lock()
	m.readers = append(m.readers, conn)
	m.busMu.Unlock()
	_, _ = io.Copy(io.Discard, conn) // until it leaves
}

// serveFirer passes on what is fired, such as heartbeats.
func (m *Master) serveFirer(conn net.Conn) {
	frames := frame.NewReader(conn)
	for {
		fired, err := frames.Next()
		if err != nil {
			return
		}
		m.Send(bare(fired.Body))
	}
}
