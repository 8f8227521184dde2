// Package zmtp is the client side of a ZeroMQ REQ socket: ZMTP 3.0 with NULL
// security. It leaves deadlines and redialling to the owner of the connection,
// who can then tell whether a request left. ZeroMQ libraries hide exactly that.
package zmtp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// MaxSize is the largest reply that is read.
const MaxSize = 256 << 20

const (
	flagMore    = 1
	flagLong    = 2
	flagCommand = 4

	greetingSize  = 64
	signatureSize = 10
	mechanism     = "NULL\x00"
	ready         = "\x05READY"
	readyAsREQ    = ready + "\x0bSocket-Type\x00\x00\x00\x03REQ"
)

// ErrProtocol means that the peer does not speak ZMTP as expected.
var ErrProtocol = errors.New("unexpected ZeroMQ data")

// Handshake exchanges greetings on a new connection.
func Handshake(conn io.ReadWriter) error {
	greeting := make([]byte, greetingSize)
	greeting[0], greeting[signatureSize-1], greeting[signatureSize] = 0xff, 0x7f, 3
	copy(greeting[signatureSize+2:], mechanism)
	if _, err := conn.Write(greeting); err != nil {
		return err
	}
	if err := readGreeting(conn); err != nil {
		return err
	}
	if _, err := conn.Write(appendFrame(nil, flagCommand, []byte(readyAsREQ))); err != nil {
		return err
	}
	flags, body, err := readFrame(conn)
	if err != nil {
		return err
	}
	if flags&flagCommand == 0 || !bytes.HasPrefix(body, []byte(ready)) {
		return fmt.Errorf("%w: the peer refused the handshake", ErrProtocol)
	}
	return nil
}

func readGreeting(r io.Reader) error {
	greeting := make([]byte, greetingSize)
	if _, err := io.ReadFull(r, greeting); err != nil {
		return err
	}
	switch {
	case greeting[0] != 0xff || greeting[signatureSize-1]&1 == 0 || greeting[signatureSize] < 3:
		return fmt.Errorf("%w: no ZMTP 3 greeting", ErrProtocol)
	case !bytes.HasPrefix(greeting[signatureSize+2:], []byte(mechanism)):
		return fmt.Errorf("%w: the peer wants a security mechanism", ErrProtocol)
	}
	return nil
}

// Request returns the bytes of one request: an empty delimiter, then the payload.
func Request(payload []byte) []byte {
	return appendFrame(appendFrame(nil, flagMore, nil), 0, payload)
}

// ReadReply reads one message and returns its last frame, the payload. It reads
// no byte beyond the message.
func ReadReply(r io.Reader) ([]byte, error) {
	for {
		flags, body, err := readFrame(r)
		if err != nil {
			return nil, err
		}
		if flags&(flagMore|flagCommand) == 0 {
			return body, nil
		}
	}
}

func appendFrame(dst []byte, flags byte, body []byte) []byte {
	if size := len(body); size <= math.MaxUint8 {
		dst = append(dst, flags, byte(size))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, flags|flagLong), uint64(size))
	}
	return append(dst, body...)
}

// readFrame grows its buffer as bytes arrive, whatever length is declared.
func readFrame(r io.Reader) (flags byte, body []byte, err error) {
	var header [9]byte
	if _, err := io.ReadFull(r, header[:2]); err != nil {
		return 0, nil, err
	}
	flags, size := header[0], uint64(header[1])
	if flags > flagMore|flagLong|flagCommand {
		return 0, nil, fmt.Errorf("%w: frame flags %#x", ErrProtocol, flags)
	}
	if flags&flagLong != 0 {
		if _, err := io.ReadFull(r, header[2:]); err != nil {
			return 0, nil, err
		}
		size = binary.BigEndian.Uint64(header[1:])
	}
	if size > MaxSize {
		return 0, nil, fmt.Errorf("%w: a frame of %d bytes", ErrProtocol, size)
	}
	var buffer bytes.Buffer
	if _, err := io.CopyN(&buffer, r, int64(size)); err != nil {
		return 0, nil, err
	}
	return flags, buffer.Bytes(), nil
}
