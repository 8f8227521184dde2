package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
)

const (
	idHeader   = "Saltgate-Id"
	partHeader = "Saltgate-Part" // "2/5"
	// headerRoom is the share of a server's max_payload that is left to the headers.
	headerRoom = 1 << 10
	partBytes  = 512 << 10
	// maxParts and openMessages bound what a joiner holds.
	maxParts     = 2048
	openMessages = 64
)

// split cuts a message into parts that the server takes.
func (c *Conn) split(subject, id string, data []byte) []*nats.Msg {
	size := partBytes
	if limit := int(c.client().MaxPayload()) - headerRoom; limit > 0 {
		size = min(size, limit)
	}
	chunks := slices.Collect(slices.Chunk(data, size))
	parts := make([]*nats.Msg, len(chunks))
	for i, chunk := range chunks {
		header := nats.Header{idHeader: {id}, partHeader: {fmt.Sprintf("%d/%d", i+1, len(chunks))}}
		parts[i] = &nats.Msg{Subject: subject, Data: chunk, Header: header}
	}
	return parts
}

// partOf returns zeros for a message that is no part.
func partOf(header nats.Header) (number, total int) {
	first, second, _ := strings.Cut(header.Get(partHeader), "/")
	number, _ = strconv.Atoi(first)
	total, _ = strconv.Atoi(second)
	return number, total
}

// joined is a message that has been put together. first is the stream's number for its first part.
type joined struct {
	id    string
	data  []byte
	first uint64
}

type partial struct {
	chunks [][]byte
	first  uint64
}

// joiner puts parts together. Those of one message must come in order, but may come twice.
type joiner struct{ open *lru.Cache[string, *partial] }

func newJoiner() joiner {
	open, _ := lru.New[string, *partial](openMessages) // fails only for a size below 1
	return joiner{open}
}

// add reports whether the part completes a message. sequence is its number in a stream, if any.
func (j joiner) add(header nats.Header, data []byte, sequence uint64) (joined, bool) {
	id := header.Get(idHeader)
	number, total := partOf(header)
	if total < 1 || total > maxParts {
		return joined{}, false
	}
	if total == 1 {
		return joined{id, data, sequence}, true
	}
	message, _ := j.open.Get(id)
	if number == 1 {
		message = &partial{first: sequence}
		j.open.Add(id, message)
	}
	if message == nil || number != len(message.chunks)+1 {
		return joined{}, false
	}
	message.chunks = append(message.chunks, data)
	if number < total {
		return joined{}, false
	}
	j.open.Remove(id)
	return joined{id, bytes.Join(message.chunks, nil), message.first}, true
}
